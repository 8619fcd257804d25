# Takes `commit` from the workspace's bundle into the operator's repository, and moves a branch forward to it.
. ./git.sh
. ./branches.sh
. ./transfer.sh
lock "$meta/lock"

move_branch() {
  # Git cannot have both a branch `shunter` and branches under `shunter/`.
  if theirs show-ref --quiet --verify "refs/heads/${branch%%/*}" && [ "${branch%%/*}" != "$branch" ]; then
    branch=$(echo "$branch" | tr / -)
  fi
  while tip=$(commit_of "refs/heads/$branch"); do
    if [ "$tip" = "$commit" ] || theirs merge-base --is-ancestor "$commit" "$tip"; then return; fi
    if is_checked_out "$branch"; then
      why="is checked out"
    elif ! theirs merge-base --is-ancestor "$tip" "$commit"; then
      why="has commits that the Worker lacks"
    else
      break
    fi
    answer note "$branch $why, so the work goes on in $branch-more."
    branch=$branch-more
  done
  move_ref "refs/heads/$branch" "$commit" "$tip"
}

take_hash commit "$commit"
if [ "$commit" != "$head" ]; then
  # Before the commit, so that no branch ever names a file that is not there. Each is stored under its true hash.
  if [ -d "$tree/.git/lfs/objects" ]; then
    their_files=$(theirs lfs env | sed -n 's/^LocalMediaDir=//p')
    confined find "$tree/.git/lfs/objects" -type f | while IFS= read -r file; do
      [ -f "$their_files/${file#"$tree/.git/lfs/objects/"}" ] || confined cat "$file" </dev/null | theirs lfs clean >/dev/null
    done
  fi
  receive_commits "$commit" "$head"
fi
# A branch that someone deleted comes back only for new work.
if [ "$commit" != "$head" ] || { [ -n "$is_first" ] && [ "$commit" != "$root" ]; }; then move_branch; fi

# Once it holds the commit `onto` that it was asked to merge, its change is what it adds to that.
if [ -n "$onto" ] && theirs merge-base --is-ancestor "$onto" "$commit"; then base=$onto root=$onto_root; fi
answer base "$base"
answer root "$root"
answer subject "$(theirs log -1 --no-merges --first-parent --no-show-signature --format=%s "$base..$commit")"

changed() { theirs diff-tree -r --name-only --no-renames --ignore-submodules=none "$@"; }
changed "$base" "$commit" >"$meta/changed"
answer_each file <"$meta/changed"
answer count "$(wc -l <"$meta/changed")"
answer branch "$branch"
if commit_of "refs/heads/$branch" >/dev/null; then answer has_branch yes; fi
