# Readies a Worker's own workspace for it to go on: its folder, and the branches of the `parts` that it may merge.
. ./git.sh
. ./clone.sh
lock_clone
. ./objects.sh
give_parts
note_limits
inside ./inside/refresh.sh
