"""The action's front door."""
