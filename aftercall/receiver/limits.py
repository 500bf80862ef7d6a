"""How much the receiver takes. docs/reference/ingest.md lists the same figures."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from aftercall.schema.errors import TooLarge, Unavailable

MIB = 1 << 20
MAX_REQUEST_BYTES = 64 * MIB
MAX_STORED_BYTES = 256 * MIB  # every row repeats its resource and scope
MAX_NESTED_BYTES = 256 * MIB  # a value is copied once for each array or map around it
MAX_VALUES = 5_000_000
MAX_EVENTS = 2_000_000  # assembly makes an object and a map of each
MAX_AUDIO_BYTES = 1024 * MIB
MAX_HEADER_BYTES = 4 * MIB
MAX_REPORTS = 1_000
MAX_REPORT_ENTRIES = 100_000
READ_TIMEOUT_SECONDS = 60
BYTES_PER_VALUE = 32  # what a decoded value adds to its request's share of the budget


@dataclass(frozen=True, slots=True, kw_only=True)
class Sender:
    """How a kind of sender is best treated when its request cannot be stored."""

    patience_seconds: float
    """How long into an outage its request is kept, and not refused."""
    waits_for_room: bool
    retry_after_seconds: int


# OTLP exporters give a request 10 s, and drop it if they are told to wait longer.
EXPORTER = Sender(patience_seconds=5, waits_for_room=False, retry_after_seconds=1)
# Retell gives a webhook 10 s, and the others never send it again.
WEBHOOK = Sender(patience_seconds=8, waits_for_room=True, retry_after_seconds=1)
# LiveKit's Node uploader never retries its report logs, and skips the upload when they fail.
LIVEKIT_EXPORTER = Sender(patience_seconds=20, waits_for_room=True, retry_after_seconds=1)
# The upload is tried four times, and its worker is killed after 300 s.
LIVEKIT_UPLOADER = Sender(patience_seconds=20, waits_for_room=True, retry_after_seconds=45)


def refuse_past(limit: int, size: int, what: str) -> None:
    if size > limit:
        raise TooLarge(f"{what} is over the limit of {limit // MIB} MiB. Send smaller batches.")


def too_many(limit: int, what: str) -> TooLarge:
    return TooLarge(f"The request holds over {limit:,} {what}. Send smaller batches.")


class Budget:
    """Bounds the memory of requests that are not stored yet."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0

    @contextmanager
    def holding(self, sender: Sender = EXPORTER) -> Iterator["Hold"]:
        hold = Hold(self, sender)
        try:
            yield hold
        finally:
            self.used -= hold.size


class Hold:
    """One request's share of the budget."""

    def __init__(self, budget: Budget, sender: Sender) -> None:
        self.size = 0
        self.patience_seconds = sender.patience_seconds
        self._budget = budget
        self._room_deadline = time.monotonic() + (sender.patience_seconds if sender.waits_for_room else 0)

    async def add(self, size: int) -> None:
        """Raises `Unavailable` if there is no room."""
        while not self._fits(size):
            # Large requests that waited with their bytes in hand would only keep each other out.
            if self.size > MIB or time.monotonic() >= self._room_deadline:
                raise Unavailable("The receiver is busy. Send the request again.")
            await asyncio.sleep(0.1)
        self._budget.used += size
        self.size += size

    async def raise_to(self, weight: int) -> None:
        """No request counts as over three quarters of the budget, so two such never overlap and small ones fit."""
        if (more := min(weight, self._budget.limit * 3 // 4) - self.size) > 0:
            await self.add(more)

    def _fits(self, size: int) -> bool:
        limit, used = self._budget.limit, self._budget.used
        if self.size + size > limit // 16:
            limit -= limit // 8  # large requests can take a while, and small ones must get past them
        # A request that is alone always fits, or a small budget would refuse it for ever.
        return used + size <= limit or used == self.size
