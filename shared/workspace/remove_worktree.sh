# Removes a worktree unless it holds work that its branch lacks. The branch stays.
repository=$1 path=$2 branch=$3 dry_run=$4
if [ -e "$path" ]; then
  cd "$path"
  [ -z "$(git status --porcelain --untracked-files=normal)" ] || { answer kept "it has uncommitted work"; exit 0; }
  git merge-base --is-ancestor HEAD "refs/heads/$branch" || { answer kept "it has commits off its branch"; exit 0; }
  cd "$repository"
  [ -n "$dry_run" ] || git worktree remove "$path"
fi
