"""Git, the worktree and child processes."""
