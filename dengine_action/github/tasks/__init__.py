"""Unattended runs: the `request` and `task` inputs."""
