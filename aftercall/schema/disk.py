"""What the store and the recordings agree on about the disk that they share."""

MIB = 1 << 20
RESERVE_BYTES = 64 * MIB
"""No sender's data may take this room."""
