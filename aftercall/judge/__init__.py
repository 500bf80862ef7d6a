"""Asks a model about one transcript. It knows nothing of the store."""
