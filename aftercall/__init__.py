"""Judges every call of a voice or chat agent against its goals."""
