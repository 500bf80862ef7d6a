"""Feeds receivers' marks into the schedule, and retires exactly those that it has read."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate

from aftercall.analyzer.assembly.schedule import Schedule
from aftercall.analyzer.call_writer import CallWriter
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.telemetry import marks, ownership
from aftercall.clickhouse.telemetry.marks import Commit, Touch

_BATCH_MARKS = 20_000
# A crash only repeats this much reading, and most calls that hang up are assembled within it.
CHECKPOINT_SECONDS = 5.0


class Intake:
    def __init__(self, writer: CallWriter, schedule: Schedule, on_erased: Callable[[], None]) -> None:
        self._on_erased = on_erased
        self._writer = writer
        self._schedule = schedule
        self._read: set[str] = set()
        self._saved: dict[str, bool] = {}
        """The open calls in the store, and whether each has hung up."""
        self._changed: set[str] = set()
        self._checkpointed_at = -math.inf  # so that a process which keeps restarting still retires its marks
        self.outranked: set[str] = set()
        """Calls that may have lost their pieces to a better id."""
        self.behind = False
        self.marks_read = 0
        """By the last read."""
        self.inherited: set[str] = set()
        """Calls that were waiting when this leader started, and so may be why the last one stopped."""
        self._caught_up = False

    @property
    def needs_checkpoint(self) -> bool:
        return bool(self._read or self._changed)

    async def resume(self) -> None:
        """Takes over the calls that the last leader left open."""
        for call in await marks.open_calls(self._writer.db):
            self._saved[call.session_id] = call.end_marked
            self._schedule.touch(call.session_id, call.end_marked, time.monotonic())
            self.inherited.add(call.session_id)

    async def read(self) -> None:
        waiting = await marks.new_commits(self._writer.db, self._read)
        heard_at = time.monotonic()  # Filing the marks takes time, which counts as quiet time.
        before = accumulate((commit.marks for commit in waiting), initial=0)
        commits = [commit for commit, earlier in zip(waiting, before, strict=False) if earlier < _BATCH_MARKS]
        self.behind = len(commits) < len(waiting) or len(waiting) == marks.COMMITS_PER_READ
        self.marks_read = sum(commit.marks for commit in commits)
        if commits:
            await self._writer.db.sync("otel_traces", "otel_logs", "reports")
            await marks.index(self._writer.db, commits)
            # This goes first, since it decides which pieces are left to make calls of.
            resent = await erasure.resent(self._writer.db, commits)
            touched = await self._touched_calls(commits)
            if resent:
                await erasure.queue(self._writer.db, resent)
                self._on_erased()
                for request in resent:
                    touched.pop(request.call_id or request.trace_id, None)
            for id, end_marked in touched.items():
                self.touch(id, end_marked, heard_at)
            if not self._caught_up:
                self.inherited.update(touched)
            self._read.update(commit.id for commit in commits)
        self._caught_up |= not self.behind

    def touch(self, id: str, end_marked: bool = False, heard_at: float | None = None) -> None:
        self._schedule.touch(id, end_marked, heard_at or time.monotonic())
        self._changed.add(id)

    def finish(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._schedule.finish(id)
            self.inherited.discard(id)
            self._changed.add(id)

    def close(self, id: str) -> None:
        self._schedule.close(id)
        self.inherited.discard(id)
        self._changed.add(id)

    async def checkpoint(self) -> None:
        """Open calls are saved before the marks that named them are retired."""
        if not self.needs_checkpoint or time.monotonic() < self._checkpointed_at + CHECKPOINT_SECONDS:
            return
        still_open = {id: self._schedule.end_marked(id) for id in self._changed if id in self._schedule}
        opened = [Touch(id, end_marked) for id, end_marked in still_open.items() if self._saved.get(id) != end_marked]
        closed = [id for id in self._changed - still_open.keys() if id in self._saved]
        # The slow lane may finish a call during these writes. The next checkpoint must see that.
        changed, self._changed = self._changed, set()
        try:
            await marks.save_open_calls(self._writer.db, opened, closed, self._writer.next_version())
            await marks.retire(self._writer.db, self._read)
        except Exception:
            self._changed |= changed
            raise
        self._saved.update(still_open)
        for id in closed:
            del self._saved[id]
        self._read, self._checkpointed_at = set(), time.monotonic()

    async def _touched_calls(self, commits: list[Commit]) -> dict[str, bool]:
        db = self._writer.db
        touched = {call.session_id: call.end_marked for call in await marks.named_calls(db, commits)}
        if mixed := await marks.mixed_traces(db, commits):
            touches = defaultdict(list)
            for touch in await marks.trace_touches(db, commits, [trace.trace_id for trace in mixed]):
                touches[touch.trace_id].append(touch)
            for trace in mixed:
                self.outranked |= ownership.outranked(trace)
                sole_owner = len(ownership.owners(trace)) == 1
                hung_up = sole_owner and any(touch.end_marked for touch in touches[trace.trace_id])
                for id in ownership.affected_owners(trace, touches[trace.trace_id]):
                    touched[id] = touched.get(id, False) or hung_up
        return touched
