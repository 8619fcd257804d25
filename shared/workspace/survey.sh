# Names the repository that tracks a directory, if one does.
cd "$1"
resolves HEAD 2>/dev/null || exit 0
prefix=$(git rev-parse --show-prefix)
# A folder that merely lies inside a repository, as in a home kept in git, would not be in its worktrees.
[ -z "$prefix" ] || git cat-file -e "HEAD:$prefix" 2>/dev/null || exit 0
answer repository "$(git rev-parse --show-toplevel)"
