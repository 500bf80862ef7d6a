"""The leader's lease, its queues, and what it has spent."""
