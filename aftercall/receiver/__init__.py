"""Bytes in, rows out: transports, limits and decoding."""
