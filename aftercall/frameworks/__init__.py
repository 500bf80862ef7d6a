"""Turns what a client sent about a call into a `Conversation`. No I/O."""

from aftercall.frameworks.assembly import rebuild

__all__ = ["rebuild"]
