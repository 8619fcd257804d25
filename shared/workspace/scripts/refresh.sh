# Readies a Worker's own workspace for it to go on: its folder, and the branches of the `parts` that it may merge.
. ./git.sh
. ./leftovers.sh
[ ! -d "$tree" ] || lock "$meta/lock"
enter_clone
unset GIT_INDEX_FILE
. ./objects.sh
. ./clone.sh
offer_parts
mkdir -p "$tree/$subdirectory"
