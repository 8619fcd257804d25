# Records what `setup` made of a workspace, so that none of it is committed. With `publish`, it keeps its downloads.
. ./git.sh
lock "$meta/lock"
[ ! -f "$meta/set-up" ] || exit 0
cd "$tree"

lines "$dependencies" >"$meta/patterns"
# File by file where that is affordable, so that a Worker can add to a folder that setup began.
made() {
  ours ls-files --others --exclude-from="$meta/patterns" "$@" | awk 'NR <= 1001' >"$meta/files"
  if [ "$(wc -l <"$meta/files")" -le 1000 ]; then cat "$meta/files"; else
    ours ls-files --others --exclude-from="$meta/patterns" "$@" --directory --no-empty-directory
  fi
}
# Also what the repository ignores, since the Worker may change that.
{
  made --exclude-standard
  made --exclude-from=.git/info/exclude | { ours check-ignore --stdin || true; }
  ours ls-files --others --ignored --directory --exclude-from="$meta/patterns"
} | sort -u >"$meta/made"
as_patterns <"$meta/made" | tee -a "$meta/foreign" >>.git/info/exclude

rm -f "$meta/index.lock" # of a run that was killed
cp -p .git/index "$meta/index"
(
  export GIT_INDEX_FILE="$meta/index"
  ours add --update
  ours diff-index --cached --no-renames HEAD >"$meta/changes"
)
cut -d' ' -f2,4- "$meta/changes" | sed 's/ [A-Z]	/	/' >"$meta/changed-by-setup"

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
echo "$setup_key $(ours rev-parse HEAD)" >"$meta/set-up"
