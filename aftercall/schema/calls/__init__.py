"""One call: what its client told, and what is kept of it."""
