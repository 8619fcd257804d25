# Records what `setup` made of a workspace, so that none of it is committed. With `publish`, it keeps its downloads.
. ./git.sh
lock "$meta/lock"
[ ! -f "$meta/set-up" ] || exit 0

inside ./inside/note_setup.sh >"$meta/found"
sed -n 's/^made //p' "$meta/found" >>"$meta/foreign"
sed -n 's/^changed //p' "$meta/found" >"$meta/changed-by-setup"

if [ -n "$publish" ]; then
  lock "$store.lock"
  delete "$cache.new" "$cache.old"
  mkdir -p "${cache%/*}"
  # Past this size it is begun again, which drops what no lock file wants any more.
  if [ "$(du -sk "$meta/cache" | cut -f1)" -le "$cache_kilobytes" ]; then copy_folder "$meta/cache" "$cache.new"; fi
  [ ! -d "$cache" ] || mv "$cache" "$cache.old"
  [ ! -d "$cache.new" ] || mv "$cache.new" "$cache"
  delete "$cache.old"
fi
touch "$meta/stamp"
echo "$setup_key $(cat "$meta/at")" >"$meta/set-up"
