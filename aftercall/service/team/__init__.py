"""Tokens, and the list of who changed what."""
