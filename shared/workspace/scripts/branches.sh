# Says what a person is doing with a branch of the operator's repository.

their_git=$(theirs rev-parse --path-format=absolute --git-common-dir)

# Prints the folder in which the branch $1 is checked out, if it is.
checkout_of() {
  # Git lists a submodule's own checkout by its git directory.
  if [ "$(theirs symbolic-ref --quiet HEAD || true)" = "refs/heads/$1" ]; then lines "$repository" && return; fi
  folder=$(theirs for-each-ref --format='%(worktreepath)' "refs/heads/$1")
  [ -z "$folder" ] || [ ! -e "$folder/.git" ] || lines "$folder"
}

# During these, HEAD names no branch.
is_being_rebased() { grep -qsxF "refs/heads/$1" "$their_git"/rebase-*/head-name "$their_git"/worktrees/*/rebase-*/head-name; }
is_being_bisected() { grep -qsxF -- "$1" "$their_git"/BISECT_START "$their_git"/worktrees/*/BISECT_START; }

is_checked_out() { [ -n "$(checkout_of "$1")" ] || is_being_rebased "$1" || is_being_bisected "$1"; }
