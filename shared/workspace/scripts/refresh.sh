# Readies a Worker's own workspace for it to go on: its folder, and the branches of the `parts` that it may merge.
. ./git.sh
. ./clone.sh
lock_clone
. ./objects.sh
. ./submodules.sh
give_parts
note_limits
inside ./inside/refresh.sh
# Git's merge leaves submodules where they are, and the Worker's next commit would then move them back.
head=$onto
[ -z "$onto" ] || [ ! -f "$tree/.gitmodules" ] || check_out_submodules
