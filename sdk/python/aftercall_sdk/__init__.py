"""Declare what a call should achieve. `aftercall_sdk.livekit` and `aftercall_sdk.otel` attach it to the call."""

from ._tags import Goal, call_tags

__all__ = ["Goal", "call_tags"]
