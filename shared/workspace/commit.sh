# Commits all that is in a worktree to its own branch, and lists what has changed since `base`.
path=$1 branch=$2 base=$3 message=$4
cd "$path"
# Without its own .git, git would act on whatever repository lies above.
[ -f .git ] || { echo "$path is no longer a worktree"; exit 1; }

if [ "$(git symbolic-ref --quiet HEAD || true)" != "refs/heads/$branch" ]; then
  # The Worker switched branch. Its files come back either way, and its commits too if they build on ours.
  if ! resolves "refs/heads/$branch" || git merge-base --is-ancestor "refs/heads/$branch" HEAD; then
    git update-ref "refs/heads/$branch" HEAD
  fi
  git symbolic-ref HEAD "refs/heads/$branch"
fi
git add --all
if ! git diff --cached --quiet || resolves MERGE_HEAD; then unattended commit --quiet -m "$message"; fi

git -c core.quotePath=false diff --name-only "$base" HEAD | head -n 200 | while IFS= read -r file; do
  answer file "$file"
done
answer count "$(git diff --name-only "$base" HEAD | wc -l)"
answer head "$(git rev-parse HEAD)"
