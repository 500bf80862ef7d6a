"""The leader's work: assembling ended calls, and judging them."""
