"""Upgrades of packages, on top of the pipeline."""
