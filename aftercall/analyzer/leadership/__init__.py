"""Who leads, and what a term of leadership runs."""
