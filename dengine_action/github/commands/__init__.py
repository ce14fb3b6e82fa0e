"""A command in an issue or a PR, from the permission check to its delivery."""
