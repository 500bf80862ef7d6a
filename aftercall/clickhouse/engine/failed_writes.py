"""Notices every write that the embedded engine failed to make, and undoes it.

chdb ignores a failed write(): it commits the file cut short, and reports success. It does count the failure, so a
statement succeeds here only if that count stood still. The count does not survive a restart, so each start looks at the
files instead.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import structlog
from chdb.state.sqlitelike import Connection

from aftercall.clickhouse.engine import definitions
from aftercall.clickhouse.engine.damage import Damage, find_damage, set_aside_parts, table_folders
from aftercall.clickhouse.engine.database import DATABASE
from aftercall.schema import metrics
from aftercall.schema.times import now

log = structlog.get_logger()

# Filtering here takes less time than a WHERE.
_EVENTS = "SELECT event, value FROM system.events"
_FAILED_WRITES = b"\nWriteBufferFromFileDescriptorWriteFailed\t"
_RUNNING_MERGES = f"SELECT 1 FROM system.merges WHERE database = '{DATABASE}'"
_FAILED = "A write to the disk failed (CANNOT_WRITE_TO_FILE_DESCRIPTOR)"

# A merge that failed would start again at once, so merges pause for longer each time while failures go on.
_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 30
_READ_ATTEMPTS = 3


class FailedWrites:
    def __init__(self, store: Path, on_failure: Callable[[], None]) -> None:
        """Repairs what the last run left, so the engine must not have started."""
        self.last_at: datetime | None = None
        self._store = store
        self._on_failure = on_failure
        self._repairing = threading.Lock()
        self._handled = 0
        self._repairs_begun = self.repairs = 0
        self._detached: set[str] = set()
        self._pause_seconds = 0
        self._paused_at = -float("inf")
        self._merges_paused = False
        if definitions.roll_back(store):
            log.warning("undid a change to the tables that was not finished")
        for table, folder in table_folders(store).items():
            if damage := find_damage(folder):
                self._remove(table, damage)
                self._note_failure()
        self.set_aside = set_aside_parts(store)

    @contextmanager
    def checked(self, session: Connection) -> Iterator[None]:
        """Raises, once the store is repaired, if any write failed while the block ran. It may have been another's."""
        with self._repairing:
            handled, repairs = self._handled, self.repairs
        try:
            yield
        finally:
            if _count(session) != handled or self._detached:
                # Even if a repair has run meanwhile, it may have come before this statement committed its part.
                self._repair(session)
            if self._repairs_begun != repairs:
                raise OSError(_FAILED)

    def happened_since(self, session: Connection, repairs: int) -> bool:
        return _count(session) != self._handled or self._repairs_begun != repairs

    def read(self, session: Connection, run: Callable[[], bytes]) -> bytes:
        """Runs a query again if it may have met a bad part, or a table that was closed for repair."""
        for _ in range(_READ_ATTEMPTS - 1):
            try:
                with self.checked(session):
                    return run()
            except OSError:
                continue
        with self.checked(session):
            return run()

    def watch(self, session: Connection) -> None:
        """Merges run with no statement around them. Call this far more often than their sources are kept for."""
        if self.happened_since(session, self.repairs):
            self._repair(session)
        elif time.monotonic() > self._paused_at + self._pause_seconds:
            self.resume_merges(session)

    def resume_merges(self, session: Connection) -> None:
        with self._repairing:
            if self._merges_paused and self._repairs_begun == self.repairs:
                _system(session, "START MERGES", table_folders(self._store))
                self._merges_paused = False

    def _repair(self, session: Connection) -> None:
        begun = self._repairs_begun
        with self._repairing:
            if self.repairs > begun:  # Another thread's repair began after this one was asked for.
                return
            self._repairs_begun += 1
            tables = table_folders(self._store)
            _system(session, "STOP CLEANUP", tables.keys() - self._detached)
            self._mend_detached(session)  # An error may have stopped the last repair half way.
            self._merges_paused = True
            _system(session, "STOP MERGES", tables)
            while session.query(_RUNNING_MERGES).bytes():
                time.sleep(0.01)
            if (count := _count(session)) != self._handled:
                log.error("a write to the disk failed", folder=str(self._store))
                self._on_failure()
                self._note_failure()
                self._lengthen_pause()
            for table, folder in tables.items():
                if find_damage(folder):
                    session.query(f"DETACH TABLE {DATABASE}.{table} SYNC")
                    self._detached.add(table)
                    self._mend_detached(session)
            _system(session, "START CLEANUP", tables)
            self.set_aside = set_aside_parts(self._store)
            self._handled, self.repairs = count, self._repairs_begun

    def _mend_detached(self, session: Connection) -> None:
        for table in [*self._detached]:
            self._remove(table, find_damage(table_folders(self._store)[table]))
            session.query(f"ATTACH TABLE {DATABASE}.{table}")
            self._detached.remove(table)
            _system(session, "STOP MERGES", [table])

    def _remove(self, table: str, damage: Damage) -> None:
        damage.remove()
        if undone := [path.name for path in (*(part.folder for part in damage.undoable), *damage.mutations)]:
            metrics.WRITES_UNDONE.inc(len(undone))
            log.warning("undid a failed write, and nothing was lost", table=table, removed=undone)
        for part in damage.beyond_repair:
            log.error("moved a part that cannot be rebuilt to its table's detached folder", part=str(part.folder))

    def _note_failure(self) -> None:
        self.last_at = now()
        metrics.FAILED_WRITES.inc()

    def _lengthen_pause(self) -> None:
        recurs = time.monotonic() < self._paused_at + 4 * _LONGEST_PAUSE_SECONDS
        self._pause_seconds = min(2 * self._pause_seconds, _LONGEST_PAUSE_SECONDS) if recurs else _FIRST_PAUSE_SECONDS
        self._paused_at = time.monotonic()


def _count(session: Connection) -> int:
    events: bytes = session.query(_EVENTS, "TSV").bytes()
    return int(events.partition(_FAILED_WRITES)[2].partition(b"\n")[0] or 0)


def _system(session: Connection, command: str, tables: Iterable[str]) -> None:
    """Names each table, since a backup's snapshot must stay as it is."""
    for table in tables:
        session.query(f"SYSTEM {command} {DATABASE}.{table}")
