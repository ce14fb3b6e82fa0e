"""The terminal's front door."""
