"""The one ingest path. Transports translate its errors and do nothing else."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import pyarrow as pa
import structlog
from google.protobuf.message import Message

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.group_commit import GroupCommit
from aftercall.clickhouse.privacy import masking
from aftercall.clickhouse.telemetry import writer
from aftercall.receiver.limits import MIB, Budget
from aftercall.receiver.masking.rows import mask_rows
from aftercall.receiver.masking.text import Masker
from aftercall.receiver.records import Decoded
from aftercall.receiver.reports import decode_reports
from aftercall.receiver.signals import Signal, count_data_points
from aftercall.recordings import Recordings
from aftercall.schema import metrics
from aftercall.schema.errors import Rejected
from aftercall.schema.evidence import Report
from aftercall.schema.settings import Settings

log = structlog.get_logger()
Decoder = Callable[[Sequence[Any]], Decoded]

# Decoding holds the interpreter's lock, so a larger batch would stall the event loop.
_BATCH_BYTES = 8 * MIB
# A batch takes many times its size in memory, so those that one large request has swollen go one at a time.
_HEAVY_BYTES = 2 * _BATCH_BYTES
_PATIENCE_SECONDS = 0.04
WRITERS = 2


@dataclass(frozen=True, slots=True)
class _Request:
    decode: Decoder
    payload: Any
    size: int


class Ingest:
    """Each method returns once the data is on disk, and raises `Unavailable` when the sender should retry."""

    def __init__(self, db: Database, settings: Settings, on_stored: Callable[[], None]) -> None:
        self.budget = Budget(settings.ingest_queue_mb * MIB)
        self.recordings = Recordings(settings)
        self.masks_everything = settings.mask
        self._db = db
        self._phone_regions = settings.mask_phone_regions
        self._masker: Masker | None = None
        self._on_stored = on_stored
        self._one_heavy_batch = asyncio.Lock()
        self._commits = GroupCommit(
            self._commit,
            batch_size=_BATCH_BYTES,
            size_of=attrgetter("size"),
            workers=WRITERS,
            patience_seconds=_PATIENCE_SECONDS,
        )
        metrics.INGEST_BYTES_HELD.set_function(lambda: self.budget.used)

    async def export(self, signal: Signal, payload: bytes, malformed: int = 0) -> Message:
        """`malformed` counts records that the transport had to leave out."""
        request, size = signal.admit(payload)
        if signal.decode is None:
            return signal.answer(count_data_points(request))
        del request  # only the bytes wait in the queue
        refused = await self._store(_Request(signal.decode, payload, size)) if payload else 0
        return signal.answer(malformed + refused)

    async def report(self, reports: list[Report], *, mask: bool = False) -> None:
        if reports := await self.as_stored(reports, mask=mask):
            await self._store(_Request(decode_reports, reports, sum(len(report.body) for report in reports)))

    async def as_stored(self, reports: list[Report], *, mask: bool = False) -> list[Report]:
        """Masked if they are to be. This alone stores nothing."""
        if not (mask or self.masks_everything):
            return reports
        masker = await self._load_masker()
        return await asyncio.to_thread(lambda: [replace(r, body=masker.report(r.body)) for r in reports])

    async def drain(self) -> None:
        await self._commits.drain()

    async def _store(self, request: _Request) -> int:
        stored = self._commits.submit(request)
        try:
            return await asyncio.shield(stored)
        except asyncio.CancelledError:
            # The sender hung up, but its bytes are still queued. They stay in the budget until they are gone.
            await asyncio.gather(stored, return_exceptions=True)
            raise

    async def _commit(self, requests: list[_Request]) -> list[int | Exception]:
        is_heavy = sum(request.size for request in requests) > _HEAVY_BYTES
        async with self._one_heavy_batch if is_heavy else nullcontext():
            decoded, results = await asyncio.to_thread(_decode, requests)
            batches = [await self._masked(batch) for batch in decoded]
            await writer.write(self._db, batches)
        for batch in batches:
            metrics.ROWS_STORED.labels(batch.table).inc(len(batch.rows))
        self._on_stored()
        return results

    async def _masked(self, batch: Decoded) -> writer.Rows:
        rows = batch.rows.rows
        chosen = pa.repeat(True, len(rows)) if self.masks_everything else batch.redacted
        if chosen is None or batch.rows.table == "reports" or not chosen.true_count:
            return batch.rows
        return replace(batch.rows, rows=await asyncio.to_thread(mask_rows, rows, chosen, await self._load_masker()))

    async def _load_masker(self) -> Masker:
        self._masker = self._masker or Masker(await masking.key(self._db), self._phone_regions)
        return self._masker


def _decode(requests: list[_Request]) -> tuple[list[Decoded], list[int | Exception]]:
    """Rows to write, and for each request the count of its refused records, or why all of it is refused."""
    by_decoder = defaultdict(list)
    for index, request in enumerate(requests):
        by_decoder[request.decode].append(index)
    batches: list[Decoded] = []
    results: dict[int, int | Exception] = {}
    groups = list(by_decoder.items())
    while groups:
        decode, indexes = groups.pop()
        try:
            decoded = decode([requests[index].payload for index in indexes])
        except Exception as error:
            if len(indexes) > 1:
                half = len(indexes) // 2
                groups += [(decode, indexes[:half]), (decode, indexes[half:])]
            elif isinstance(error, Rejected):
                results[indexes[0]] = error.with_traceback(None)  # its frames hold all that was decoded
            else:
                log.warning("a request could not be decoded", error=type(error).__name__)
                results[indexes[0]] = Rejected(f"The request could not be decoded: {str(error)[:300]}")
        else:
            batches.append(decoded)
            results.update(zip(indexes, decoded.refused, strict=True))
    return batches, [results[index] for index in range(len(requests))]
