"""Backing up the store, and restoring it."""
