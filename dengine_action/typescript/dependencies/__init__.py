"""The worktree's node_modules."""
