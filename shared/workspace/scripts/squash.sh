# Puts `changes` onto the commit `tip`, each as one commit, and keeps the last under `pin`. Safe to repeat.
#
# A change is `ticket commit needs excluded…`, and its message is in `message_<ticket>`.

zone=$(date +%z)
. ./git.sh
. ./objects.sh
. ./clone.sh
. ./transfer.sh
. ./excluding.sh

uses_lfs= parts= # only pointers are merged
(umask 077 && mkdir -p "$meta")
lock "$meta/lock"
changes=$(lines "$changes" | while read -r ticket commit needs excluded; do echo "$ticket $commit $needs $(parts_of "$commit" $excluded)"; done)
open_stores "$base"
for commit in $tip $(lines "$changes" | cut -d' ' -f2,4-); do give "$commit"; done
make_git_directory
make_private_folders
copy_habits
note_limits
inside ./inside/squash.sh zone >"$meta/answers"
take_hash last "$(sed -n '$p' "$meta/answers")"
[ "$last" = "$tip" ] || receive_commits "$last" "$tip"
sed '$d' "$meta/answers"
