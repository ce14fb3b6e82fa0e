"""What a checkout needs before a check can run: installs, generated files and built siblings."""
