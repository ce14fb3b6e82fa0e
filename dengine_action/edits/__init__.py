"""From a reply to new file contents. No I/O."""
