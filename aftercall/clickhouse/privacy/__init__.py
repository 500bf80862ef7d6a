"""Erasure, retention and the masking key."""
