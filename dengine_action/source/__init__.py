"""What a commit's files say: syntax, packages, configs and imports."""
