# Gives the first `most_bytes` of the file `path` at `commit`. A link within the repository is followed.
. ./git.sh
answer text "$(lines "$commit:$path" | theirs cat-file --batch --follow-symlinks | sed 1d | head -c "$most_bytes" | tr -d '\000')"
