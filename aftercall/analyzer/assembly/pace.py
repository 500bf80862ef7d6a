"""How long the assembler's steps are, and how large its batches.

Each step has a fixed cost in queries, so few large ones are cheapest. But a verdict waits for up to three steps:
the one under way at the hang-up, the one at the call's end, and its own.
"""

from collections import Counter
from collections.abc import Iterable

from aftercall.schema.features.jobs import LIVE_RUN, Job

BATCH_CALLS = 1_000
SHARED_BATCH_CALLS = 200
"""While a quiet agent's verdicts would wait behind another's burst."""

_SHORTEST_STEP_SECONDS, _LONGEST_STEP_SECONDS, _LONGEST_STEP_WHILE_JUDGING = 0.2, 1.0, 0.5
_SECONDS_PER_SECOND_WORKED = 5
# A step with few marks is slow only because the cores are busy with other work, and a pause would gather no more.
_SECONDS_PER_MARK = 0.01
_QUIET_CALLS_PER_BATCH = 10
_QUIET_FOR_SECONDS = 10


class Pace:
    def __init__(self, *, is_judging: bool) -> None:
        self._longest_step = _LONGEST_STEP_WHILE_JUDGING if is_judging else _LONGEST_STEP_SECONDS
        self._quiet_until: dict[str, float] = {}
        """By agent, for those whose last batch had just a few live calls."""

    def pause_after(self, seconds_worked: float, marks_read: int) -> float:
        step = min(_SECONDS_PER_SECOND_WORKED * seconds_worked, _SECONDS_PER_MARK * marks_read, self._longest_step)
        return max(step, _SHORTEST_STEP_SECONDS) - seconds_worked

    def batch_calls(self, now: float) -> int:
        self._quiet_until = {agent: until for agent, until in self._quiet_until.items() if until > now}
        return SHARED_BATCH_CALLS if self._quiet_until else BATCH_CALLS

    def note_queued(self, jobs: Iterable[Job], now: float) -> None:
        for agent, calls in Counter(job.agent_id for job in jobs if job.run_id == LIVE_RUN).items():
            self._quiet_until[agent] = now + _QUIET_FOR_SECONDS * (calls <= _QUIET_CALLS_PER_BATCH)
