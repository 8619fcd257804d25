# Moves a Worker's own workspace from `head` to `start`, on the branch `branch`, unless what it left is in the way.

. ./git.sh
. ./clone.sh

lock_clone
. ./objects.sh
. ./submodules.sh
. ./transfer.sh

give "$start"
note_limits
move_ref "$pin" "$start"
inside ./inside/move_on.sh >"$meta/found"
[ -s "$meta/found" ] || exit 0
head=$start
[ ! -f "$tree/.gitmodules" ] || check_out_submodules
answer moved yes
