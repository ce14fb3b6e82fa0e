"""Changes that cost no tokens. Each takes a snapshot and its findings, and gives a snapshot."""
