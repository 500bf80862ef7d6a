"""Experiments: setting them up, what their rows ask, and their results."""
