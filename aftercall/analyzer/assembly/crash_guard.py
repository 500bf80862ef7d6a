"""Counts attempts on disk, so that a call which kills the server cannot do so at every restart."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress

from aftercall.analyzer.call_writer import CallWriter
from aftercall.clickhouse.engine.database import cause_of
from aftercall.clickhouse.telemetry import attempts
from aftercall.schema.errors import Unavailable
from aftercall.schema.features.jobs import MAX_ATTEMPTS

GIVEN_UP = f"Assembling this call ran out of memory, or stopped the server, {MAX_ATTEMPTS} times."
_OUT_OF_MEMORY = {"MemoryError", "MEMORY_LIMIT_EXCEEDED", "CANNOT_ALLOCATE_MEMORY"}


class CrashGuard:
    def __init__(self, writer: CallWriter) -> None:
        self._writer = writer
        self._unfinished: dict[str, int] = {}

    async def resume(self) -> None:
        self._unfinished = await attempts.load(self._writer.db)

    def suspects(self, id: str) -> bool:
        return id in self._unfinished

    def has_given_up(self, id: str) -> bool:
        return self._unfinished.get(id, 0) >= MAX_ATTEMPTS

    @asynccontextmanager
    async def counting(self, ids: Collection[str]) -> AsyncIterator[None]:
        """An attempt counts only if memory runs out or the process dies. No call is blamed for a stop or an outage."""
        before = {id: self._unfinished.get(id, 0) for id in ids}
        await self._save({id: count + 1 for id, count in before.items()})
        try:
            yield
        except BaseException as error:
            if not (isinstance(error, Exception) and cause_of(error) in _OUT_OF_MEMORY):
                self._note(before)
                with suppress(Unavailable):
                    await self._save(before)
            raise
        await self._save(dict.fromkeys(ids, 0))

    async def _save(self, counts: Mapping[str, int]) -> None:
        await attempts.save(self._writer.db, counts, self._writer.next_version())
        self._note(counts)

    def _note(self, counts: Mapping[str, int]) -> None:
        self._unfinished = {id: count for id, count in {**self._unfinished, **counts}.items() if count}
