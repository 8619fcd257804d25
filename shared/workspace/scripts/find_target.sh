# Names the tip of the branch `target`, says which of the commits `merged` it lacks, and counts what it has beyond `known`.

. ./git.sh

tip=$(theirs show-ref --verify --hash "refs/heads/$target" 2>/dev/null) || { answer missing yes && exit 0; }
answer tip "$tip"
for commit in $merged; do is_in "$commit" "$tip" || answer undone "$commit"; done
[ -z "$known" ] || answer ahead "$(theirs rev-list --ignore-missing --count "$tip" --not $known)"
