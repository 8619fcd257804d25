# Fetches what a pull request's next commit goes onto: its `branch`, or with none its `base_branch`. `pin` keeps that.
#
# It says how that stands to the Worker's `head`, and which of the commits that were `sent` it holds.

. ./git.sh
. ./base.sh

remote=$(theirs config "branch.$base_branch.remote" || echo origin)
fetch_ref "refs/heads/${branch:-$base_branch}" "$pin"
tip=$fetched
answer tip "$tip"
for commit in $sent; do ! is_in "$commit" "$tip" || answer holds "$commit"; done
! is_in "$head" "$tip" || answer holds_head yes
if [ -n "$branch" ] && is_in "$tip" "$head"; then answer is_in_head yes && exit 0; fi
[ -z "$branch" ] || fetch_ref "refs/heads/$base_branch" "refs/shunter/fetched/$base_branch"
answer base "$fetched"
answer root "$(theirs merge-base "$tip" "$fetched")"
