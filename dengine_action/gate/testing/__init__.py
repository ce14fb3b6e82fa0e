"""The tests that a change reaches: finding them, running them, and what their results mean."""

from dengine_action.gate.testing.command import failed_tests as failed_tests
