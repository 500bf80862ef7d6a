"""Masks a request before it joins the group commit, so that no other sender waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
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

    async def rows(self, requests: list[Request]) -> tuple[Ready, list[Result]]:
        size = sum(request.size for request in requests)
        async with self._one_heavy_request if size > HEAVY_BYTES else nullcontext():
            decoded, results = await self._in_thread(lambda: decode_batch(requests))
        return Ready([await self._masked(batch) for batch in decoded], size), results

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _masked(self, batch: Decoded) -> Rows:
        rows = batch.rows.rows
        chosen = pa.repeat(True, len(rows)) if self._settings.mask else batch.redacted
        if chosen is None or not chosen.true_count:
            return batch.rows
        suspects = await self._in_thread(lambda: Suspects(rows, chosen))
        if not (values := suspects.values):
            return batch.rows
        masked = await self._workers.map((await self.masker()).attribute, values)
        if masked == [text for _, text in values]:
            return batch.rows
        return replace(batch.rows, rows=await self._in_thread(lambda: suspects.replaced_by(masked)))

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
