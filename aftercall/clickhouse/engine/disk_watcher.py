"""A thread that looks after the embedded store's disk between statements, and says what is wrong with it."""

import itertools
import threading
from datetime import timedelta

import structlog
from chdb.state.sqlitelike import Connection

from aftercall.clickhouse.engine.database import DATABASE, StoreError
from aftercall.clickhouse.engine.disk import Disk
from aftercall.clickhouse.engine.failed_writes import FailedWrites
from aftercall.clickhouse.engine.literals import bind
from aftercall.disk import MIB
from aftercall.schema import metrics
from aftercall.schema.times import now

log = structlog.get_logger()

_TICK_SECONDS = 0.5
_TICKS_PER_MEASUREMENT = 10
_MENTION_A_FAILURE_FOR = timedelta(hours=1)
_REMEDY = "Free some room, or set AFTERCALL_TELEMETRY_RETENTION_DAYS."

_PART_SIZES = f"""
    SELECT maxIf(bytes_on_disk, active AND {{table:String}} IN ('', table)), sumIf(bytes_on_disk, NOT active)
    FROM system.parts WHERE database = '{DATABASE}'
"""


class DiskWatcher:
    def __init__(self, session: Connection, disk: Disk, failed_writes: FailedWrites) -> None:
        """The session is this thread's until it is stopped."""
        self._session, self._disk, self._failed_writes = session, disk, failed_writes
        self._stopped = threading.Event()
        self._was_low = False
        session.query("SET max_threads = 1, output_format_parallel_formatting = 0")
        failed_writes.watch(session)
        disk.restore_ballast()
        self._thread = threading.Thread(target=self._run, name="disk-watcher", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def warnings(self) -> list[str]:
        found = []
        if not (room := self._disk.room_for_senders()):
            found.append(f"The disk is full, so new calls are refused. {_REMEDY}")
        elif self._disk.is_low():
            found.append(
                f"The disk is nearly full: new calls will be refused after {room // MIB:,} MiB more. {_REMEDY}"
            )
        if self._failed_writes.set_aside:
            found.append(
                "Damaged data could not be rebuilt, so some calls may be missing. See clickhouse/store/*/*/detached."
            )
        elif (at := self._failed_writes.last_at) and now() - at < _MENTION_A_FAILURE_FOR:
            found.append(
                f"A write to the disk failed, and was undone at {at:%H:%M} UTC. Nothing was lost. "
                "Check the disk's free room, quota and health."
            )
        return found

    def _run(self) -> None:
        last_problem = ""
        for tick in itertools.count():
            try:
                self._failed_writes.watch(self._session)
                self._disk.restore_ballast()
                if tick % _TICKS_PER_MEASUREMENT == 0:
                    self._measure()
                last_problem = ""
            except Exception as error:
                if (problem := str(StoreError("the check of its disk", error))) != last_problem:
                    log.error("Checking the disk failed, and will be retried", error=problem)
                    log.debug("cause", exc_info=error)
                last_problem = problem
            if self._stopped.wait(_TICK_SECONDS):
                return

    def _measure(self) -> None:
        self._disk.largest_part_bytes, self._disk.replaced_bytes = part_sizes(self._session)
        metrics.DISK_ROOM.set(room := self._disk.room_for_senders())
        if (is_low := self._disk.is_low()) and not self._was_low:
            log.warning("the disk is nearly full", room_mib=room // MIB)
        self._was_low = is_low


def part_sizes(session: Connection, table: str = "") -> tuple[int, int]:
    """The bytes of the largest part, of one table or of all, and the bytes of all parts that have been replaced."""
    largest, replaced = session.query(bind(_PART_SIZES, {"table": table}), "TSV").bytes().split()
    return int(largest), int(replaced)
