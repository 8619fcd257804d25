# Removes a workspace whole. Given the `head` that was delivered, it leaves it whole instead if it holds other work.
. ./git.sh
. ./processes.sh
. ./leftovers.sh

[ -z "$tasks" ] || end_processes "$tasks"
[ ! -d "$meta" ] || lock "$meta/lock"
if [ -n "$head" ] && [ -d "$tree" ]; then
  enter_clone
  keep() { answer kept "$1" && exit 0; }
  theirs cat-file -e "$head" 2>/dev/null || keep "$repository no longer has its commit"
  [ "$(ours rev-parse HEAD)" = "$head" ] || keep "it has commits off its branch"
  name_leftovers >"$scratch/leftovers"
  if [ -s "$scratch/leftovers" ]; then cat "$scratch/leftovers" && keep "it has uncommitted work"; fi
  cd /
fi
[ -z "$dry_run" ] || exit 0

# Renamed first, so that a removal that is cut off leaves no half of a work tree for a Worker to commit.
if [ -e "$tree" ]; then mkdir -p "$meta" && mv "$tree" "$meta/removed.$$"; fi
[ ! -d "$meta" ] || mv "$meta" "$meta.removed.$$"
delete "$meta".removed.*

if [ -d "$store" ]; then
  lock "$store.lock"
  rm -f "$store/users/${tree##*/}"
  if [ ! -d "$store/users" ] || rmdir "$store/users" 2>/dev/null; then mv "$store" "$store.removed.$$"; fi
  unlock "$store.lock"
fi
delete "$store".removed.*
[ -d "$store" ] || answer store_removed yes
