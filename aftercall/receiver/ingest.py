"""The one ingest path. Transports translate its errors and do nothing else."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import partial
from operator import attrgetter
from typing import TypeVar

from google.protobuf.message import Message

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.group_commit import GroupCommit
from aftercall.clickhouse.telemetry import writer
from aftercall.clickhouse.work import outcome_queue
from aftercall.frameworks.identity import REDACTION_FLAG
from aftercall.receiver.batches import BATCH_BYTES, HEAVY_BYTES, Ready, Request, Result, decode_batch, join
from aftercall.receiver.limits import MIB, Budget, Hold
from aftercall.receiver.masking.requests import Masking
from aftercall.receiver.otlp.signals import Signal, count_data_points
from aftercall.receiver.outage import Outage
from aftercall.receiver.reports import decode_reports
from aftercall.recordings import Recordings
from aftercall.schema import metrics
from aftercall.schema.calls.evidence import Report
from aftercall.schema.calls.outcomes import SentOutcome
from aftercall.schema.settings import Settings

Item = TypeVar("Item")

_PATIENCE_SECONDS = 0.04
# Requests that are masked together wait for each other. So they must be small, or have little to mask.
_SMALL_BYTES = 32 << 10
_LITTLE_TO_MASK = 128 << 10
_BATCH_OUTCOMES = 20_000
WRITERS = 2


class _TooMuchToMask(Exception):
    """The request must be masked by itself."""


class Ingest:
    """Each method returns once the data is on disk, and raises `Unavailable` when the sender should retry."""

    def __init__(
        self, db: Database, settings: Settings, on_stored: Callable[[], None], on_outcomes: Callable[[], None]
    ) -> None:
        self.budget = Budget(settings.ingest_queue_mb * MIB)
        self.recordings = Recordings(settings)
        self.masks_everything = settings.mask
        self._db = db
        self._on_stored = on_stored
        self._on_outcomes = on_outcomes
        self._masking = Masking(db, settings)
        self._outage = Outage()
        self._one_heavy_batch = asyncio.Lock()
        self._commits: GroupCommit[Request | Ready, int] = _queue(self._commit, BATCH_BYTES)
        self._small_to_mask = _queue(partial(self._mask_together, math.inf), 8 * _SMALL_BYTES)
        self._large_to_mask = _queue(partial(self._mask_together, _LITTLE_TO_MASK), BATCH_BYTES // 2)
        self._outcomes = GroupCommit(self._commit_outcomes, batch_size=_BATCH_OUTCOMES, size_of=len)
        metrics.INGEST_BYTES_HELD.set_function(lambda: self.budget.used)

    async def export(self, signal: Signal, payload: bytes, hold: Hold, malformed: int = 0) -> Message:
        """`malformed` counts records that the transport had to leave out."""
        message, size, weight = signal.admit(payload)
        if signal.decode is None:
            return signal.answer(count_data_points(message))
        del message  # only the bytes wait in the queue
        if not payload:
            return signal.answer(malformed)
        await hold.raise_to(weight)
        request = Request(signal.decode, payload, size)
        if self.masks_everything or REDACTION_FLAG.encode() in payload:
            return signal.answer(malformed + await self._mask_and_store(request, hold))
        return signal.answer(malformed + await self._store(self._commits, request, hold))

    async def report(self, reports: list[Report], hold: Hold, *, mask: bool = False) -> None:
        if reports := await self.as_stored(reports, hold, mask=mask):
            request = Request(decode_reports, reports, sum(len(report.body) for report in reports))
            await self._store(self._commits, request, hold)

    async def outcomes(self, sent: list[SentOutcome], hold: Hold) -> None:
        if sent:
            await self._store(self._outcomes, sent, hold)

    async def as_stored(self, reports: list[Report], hold: Hold, *, mask: bool = False) -> list[Report]:
        """The reports as they would be stored, which is masked if masking applies. It stores nothing."""
        if not (mask or self.masks_everything):
            return reports
        await self._prepare_masking(hold)
        return await self._masking.reports(reports)

    async def masked_value(self, key: str, value: str) -> str:
        return (await self._masking.masker()).dimension(key, value)

    async def drain(self) -> None:
        await self._small_to_mask.drain()
        await self._large_to_mask.drain()
        self._masking.close()
        await self._commits.drain()
        await self._outcomes.drain()

    async def _prepare_masking(self, hold: Hold) -> None:
        if not self._masking.has_key:
            await self._outage.outlast(self._masking.masker, hold.patience_seconds)

    async def _mask_and_store(self, request: Request, hold: Hold) -> int:
        if request.size <= _SMALL_BYTES:
            return await self._store(self._small_to_mask, request, hold)
        if request.size <= BATCH_BYTES:
            with suppress(_TooMuchToMask):
                return await self._store(self._large_to_mask, request, hold)
        await self._prepare_masking(hold)
        searched = await self._masking.search([request])
        if isinstance(result := searched.results[0], Exception):
            raise result
        await self._store(self._commits, await self._masking.mask(searched), hold)
        return result

    async def _mask_together(self, most_characters: float, requests: list[Request]) -> list[Result]:
        searched = await self._masking.search(requests)
        if searched.characters > most_characters:
            return [_TooMuchToMask() for _ in requests]
        await self._commits.submit(await self._masking.mask(searched))
        return searched.results

    async def _store(self, queue: GroupCommit[Item, int], item: Item, hold: Hold) -> int:
        async def write() -> int:
            stored = queue.submit(item)
            try:
                return await asyncio.shield(stored)
            except asyncio.CancelledError:
                # The sender hung up, but its bytes are still queued. They stay in the budget until they are gone.
                await asyncio.gather(stored, return_exceptions=True)
                raise

        return await self._outage.outlast(write, hold.patience_seconds)

    async def _commit_outcomes(self, requests: list[list[SentOutcome]]) -> list[Result]:
        await outcome_queue.add(self._db, (outcome for request in requests for outcome in request))
        self._on_outcomes()
        return [0] * len(requests)

    async def _commit(self, requests: list[Request | Ready]) -> list[Result]:
        is_heavy = sum(request.size for request in requests) > HEAVY_BYTES
        async with self._one_heavy_batch if is_heavy else nullcontext():
            decoded, results = await asyncio.to_thread(decode_batch, [r for r in requests if isinstance(r, Request)])
            ready = [batch for request in requests if isinstance(request, Ready) for batch in request.batches]
            batches = join([batch.rows for batch in decoded] + ready)
            await writer.write(self._db, batches)
        for batch in batches:
            metrics.ROWS_STORED.labels(batch.table).inc(len(batch.rows))
        self._on_stored()
        in_order = iter(results)
        return [0 if isinstance(request, Ready) else next(in_order) for request in requests]


def _queue(commit: Callable[[list[Item]], Awaitable[list[Result]]], batch_bytes: int) -> GroupCommit[Item, int]:
    return GroupCommit(
        commit, batch_size=batch_bytes, size_of=attrgetter("size"), workers=WRITERS, patience_seconds=_PATIENCE_SECONDS
    )
