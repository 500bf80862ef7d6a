"""Builds the parts, and owns start and stop."""
