"""Counting calls: the stored days, and the totals, trends and slices that are read from them or from the calls."""
