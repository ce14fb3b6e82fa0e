"""The pipeline, and apply, plan and tasks on top of it."""
