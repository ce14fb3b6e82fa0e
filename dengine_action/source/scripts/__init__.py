"""What package.json scripts and workflows would run, read without running them."""
