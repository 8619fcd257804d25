# Says why the workspace must be kept, or nothing if all its work is in the commit `head`.
. ./git.sh
. ./inside/leftovers.sh
begin_looking
[ "$(ours rev-parse HEAD)" = "$head" ] || { answer kept "it has commits off its branch" && exit 0; }
name_leftovers >"$scratch/leftovers"
if [ -s "$scratch/leftovers" ]; then cat "$scratch/leftovers" && answer kept "it has uncommitted work"; fi
