"""Masks a request before it joins the group commit, so that no other sender waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

import pyarrow as pa

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.privacy import masking
from aftercall.clickhouse.telemetry.writer import Rows
from aftercall.receiver.batches import HEAVY_BYTES, Ready, Request, Result, decode_batch
from aftercall.receiver.masking.rows import Suspects
from aftercall.receiver.masking.text import Masker
from aftercall.receiver.masking.workers import Workers
from aftercall.receiver.otlp.records import Decoded
from aftercall.schema.calls.evidence import Report
from aftercall.schema.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Searched:
    """Decoded requests, with the values that may hold something."""

    batches: list[tuple[Rows, Suspects | None]]
    results: list[Result]
    size: int

    @property
    def characters(self) -> int:
        return sum(len(text) for _, suspects in self.batches if suspects for _, text in suspects.values)


class Masking:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self._masker: Masker | None = None
        self._workers = Workers()
        if settings.mask:
            self._workers.start(Masker.attribute)
        # The loop's own threads decode everyone else's batches.
        self._threads = ThreadPoolExecutor(thread_name_prefix="masking")
        self._one_heavy_request = asyncio.Lock()

    @property
    def has_key(self) -> bool:
        return self._masker is not None

    async def masker(self) -> Masker:
        self._masker = self._masker or Masker(await masking.key(self._db), self._settings.mask_phone_regions)
        return self._masker

    async def reports(self, reports: list[Report]) -> list[Report]:
        bodies = await self._workers.map((await self.masker()).report, [(report.body,) for report in reports])
        return [replace(report, body=body) for report, body in zip(reports, bodies, strict=True)]

    async def search(self, requests: list[Request]) -> Searched:
        """Its time follows from the requests' size. That of `mask` depends on what they say."""

        def work() -> Searched:
            decoded, results = decode_batch(requests)
            return Searched([(batch.rows, self._suspects(batch)) for batch in decoded], results, size)

        size = sum(request.size for request in requests)
        async with self._one_heavy_request if size > HEAVY_BYTES else nullcontext():
            return await self._in_thread(work)

    async def mask(self, searched: Searched) -> Ready:
        return Ready([await self._masked(rows, suspects) for rows, suspects in searched.batches], searched.size)

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _suspects(self, batch: Decoded) -> Suspects | None:
        rows = batch.rows.rows
        chosen = pa.repeat(True, len(rows)) if self._settings.mask else batch.redacted
        return Suspects(rows, chosen) if chosen is not None and chosen.true_count else None

    async def _masked(self, rows: Rows, suspects: Suspects | None) -> Rows:
        if not (suspects and (values := suspects.values)):
            return rows
        masked = await self._workers.map((await self.masker()).attribute, values)
        if masked == [text for _, text in values]:
            return rows
        return replace(rows, rows=await self._in_thread(lambda: suspects.replaced_by(masked)))

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
