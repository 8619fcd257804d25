"""Where a Worker works: its worktree, and the commands that run there."""
