# Gives the kilobytes that a workspace and its repository's copies take, and keeps the mirror to a few packs.
. ./git.sh
size() { du -sk "$@" 2>/dev/null | awk '{ sum += $1 } END { print sum + 0 }'; }

if [ "$(ls "$store/mirror.git/objects/pack" 2>/dev/null | wc -l)" -gt 150 ] && [ ! -f "$store/mirror.git/missing" ]; then
  lock "$store.lock"
  ours --git-dir="$store/mirror.git" repack --quiet -a -d --keep-unreachable --no-write-bitmap-index
  unlock "$store.lock"
fi
answer workspace "$(size "$tree" "$meta")"
answer store "$(size "$store")"
