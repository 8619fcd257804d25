# Names the commit that a Worker is to merge so that its `commit` fits onto `tip`, and keeps that under `pin`.

zone=+0000 git=theirs
export GIT_AUTHOR_NAME=Shunter GIT_AUTHOR_EMAIL=shunter@localhost GIT_COMMITTER_NAME=Shunter GIT_COMMITTER_EMAIL=shunter@localhost
. ./git.sh
. ./transfer.sh
. ./excluding.sh

onto=$(as_if_merged "$tip" $(parts_of "$commit" $excluded))
move_ref "$pin" "$onto"
answer onto "$onto"
