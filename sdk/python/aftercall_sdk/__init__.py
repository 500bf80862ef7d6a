"""Declare what a call should achieve. `aftercall_sdk.livekit` and `aftercall_sdk.otel` attach it to the call."""

from ._ending import ending_tags
from ._outcomes import send_outcome
from ._tags import Goal, call_tags

__all__ = ["Goal", "call_tags", "ending_tags", "send_outcome"]
