"""The tests that a change reaches: finding them, running them, and what their results mean."""
