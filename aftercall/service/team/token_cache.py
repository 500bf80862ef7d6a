"""Each process's copy of the active tokens, so that checking one costs no query."""

import asyncio
import math
import time

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.team import tokens
from aftercall.schema.errors import Unavailable
from aftercall.schema.team import Caller, Token, TokenStatus

_REFRESH_SECONDS = 1.5
# A revoked token must stop working within 5 s, in every process.
_TRUSTED_SECONDS = 4
# However many unknown tokens are tried, they cost only a few queries per second.
_SECONDS_BETWEEN_READS = 0.2
READ_SECONDS = 3


class TokenCache:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._by_digest: dict[str, Token] = {}
        self._read_at = self._tried_at = self._changed_at = -math.inf
        """These are the times when a read began, so a copy holds whatever was stored before its time."""
        self._reading: asyncio.Task[None] | None = None

    async def caller(self, digest: str) -> Caller | None:
        """Raises `Unavailable` if it cannot tell. Senders retry after that, but drop their data after a refusal."""
        asked_at = time.monotonic()
        await self._read_since(max(asked_at - _TRUSTED_SECONDS, self._changed_at))
        if digest not in self._by_digest:
            await self._read_since(asked_at)  # Another process may have just made it.
        elif asked_at - self._read_at > _REFRESH_SECONDS:
            self._start_reading()  # Ahead of need, so that a steady sender never waits.
        token = self._by_digest.get(digest)
        return token.caller if token and token.status is TokenStatus.ACTIVE else None

    def forget(self) -> None:
        """In the process that revokes a token, it stops working at once."""
        self._changed_at = time.monotonic()

    async def _read_since(self, moment: float) -> None:
        while self._read_at < moment:
            await asyncio.shield(self._start_reading())

    def _start_reading(self) -> asyncio.Task[None]:
        if not self._reading or self._reading.done():
            self._reading = asyncio.create_task(self._read())
            # A failure that no request waited for needs no report, since the next request tries again.
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._reading

    async def _read(self) -> None:
        await asyncio.sleep(max(0, self._tried_at + _SECONDS_BETWEEN_READS - time.monotonic()))
        self._tried_at = time.monotonic()
        try:
            active = await asyncio.wait_for(tokens.active(self._db), READ_SECONDS)
        except (Unavailable, TimeoutError):
            raise Unavailable("The token could not be checked, because the store did not answer.") from None
        self._by_digest, self._read_at = {token.digest: token for token in active}, self._tried_at
