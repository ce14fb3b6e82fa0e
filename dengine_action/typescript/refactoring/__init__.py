"""Renames, moves and import edits by the repo's language service."""
