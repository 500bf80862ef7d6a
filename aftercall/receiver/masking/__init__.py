"""Replaces card numbers, phone numbers, e-mail addresses and national ids.

docs/reference/privacy.md says what it misses.
"""
