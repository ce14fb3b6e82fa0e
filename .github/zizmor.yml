rules:
  unpinned-uses:
    config:
      policies:
        # A placeholder for wherever this action is hosted, so it has no hash.
        OWNER/d-engine: ref-pin
        "*": hash-pin
