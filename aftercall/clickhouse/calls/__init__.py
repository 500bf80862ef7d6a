"""Assembled calls: selecting, listing, measuring and counting them."""
