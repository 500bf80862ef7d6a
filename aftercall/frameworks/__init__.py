"""Turns what a client sent about a call into a `Conversation`. No I/O."""

from aftercall.frameworks.assembly import rebuild
from aftercall.frameworks.clients.livekit_upload import needs_spare_logs

__all__ = ["needs_spare_logs", "rebuild"]
