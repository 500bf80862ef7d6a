"""Recording who made each change, and listing them."""

import uuid
from typing import Any

import structlog

from aftercall.clickhouse.team import audit
from aftercall.schema.errors import Unavailable
from aftercall.schema.team import AuditEntry
from aftercall.schema.times import now
from aftercall.service.context import Context, once

log = structlog.get_logger()

page = once(audit.page)


async def record(context: Context, action: str) -> None:
    """Call it after the change, which says what it was about with `context.note`."""
    who: dict[str, Any] = {"token_id": context.caller.token_id, "token_name": context.caller.name}
    try:
        await audit.add(context.db, AuditEntry(id=uuid.uuid4().hex, at=now(), action=action, **who | context.noted))
    except Unavailable as error:
        # The change has been made, so its answer must still be sent. It may hold a secret that is shown only once.
        log.error("a change is missing from the audit list", action=action, error=str(error), **who)
