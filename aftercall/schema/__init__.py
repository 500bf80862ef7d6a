"""Domain types, errors and tag parsing. No I/O."""
