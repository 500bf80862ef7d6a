"""Assembled calls: selecting, measuring, listing and exporting them."""
