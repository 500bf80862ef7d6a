"""Tokens, what each may see, and the list of who changed what."""
