# Refuses a `target` that is no branch, and says which of the commits `merged` it no longer has.

. ./git.sh

theirs show-ref --verify --quiet "refs/heads/$target" || { answer missing yes && exit 0; }
for commit in $merged; do is_in "$commit" "refs/heads/$target" || answer undone "$commit"; done
