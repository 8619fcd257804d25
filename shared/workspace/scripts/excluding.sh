# Keeps work out of a merge: what a change began from, and what of it has landed before as another commit.

# Prints what the commit $1 holds of each of the other arguments, in the operator's repository.
parts_of() {
  whole=$1 && shift
  for other; do theirs merge-base --all "$other" "$whole" 2>/dev/null || true; done | sort -u | tr '\n' ' '
}

# Prints a commit that has the files of $1, and the other arguments in its history. To git they are then merged already.
as_if_merged() {
  files_of=$1 parents= && shift
  for other; do $git merge-base --is-ancestor "$other" "$files_of" || parents="$parents -p $other"; done
  [ -n "$parents" ] || { echo "$files_of" && return; }
  $git commit-tree --no-gpg-sign -p "$files_of" $parents -m "Leave out what this branch does not bring" "$files_of^{tree}"
}

# So that a repeat makes the same commits.
GIT_AUTHOR_DATE="@$time $zone"
export GIT_AUTHOR_DATE GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"
