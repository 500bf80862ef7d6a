"""Turns what a client sent about a call into a `Conversation`. No I/O."""

from aftercall.frameworks.assembly import accounts_named_in, rebuild
from aftercall.frameworks.clients.livekit_upload import needs_spare_logs

__all__ = ["accounts_named_in", "needs_spare_logs", "rebuild"]
