"""Judging that is yet to be done."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from aftercall.schema.calls.conversation import Goal
from aftercall.schema.times import EPOCH

MAX_ATTEMPTS = 3
MAX_RUN_CALLS = 5_000

# Every other run is one that a person, or a first key, started.
LIVE_RUN = "live"
HISTORY_RUN = "history"


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """Asks the leader to judge whatever a call lacks when its turn comes, so a second job for it costs nothing."""

    run_id: str
    session_id: str
    agent_id: str = ""
    """Within a run, agents take turns. Jobs that name no agent share one turn."""
    started_at: datetime
    queued_at: datetime
    monitor_ids: tuple[str, ...] = ()
    """Monitors to ask beyond the call's own."""
    goals: tuple[Goal, ...] = ()
    """Goals to ask again, as they are now worded."""
    replaces: datetime | None = None
    """Set for a re-judge, which asks only `goals` and `monitor_ids`, and only if their verdicts are no newer."""
    needs_model: bool = True
    attempts: int = 0
    throttles: int = 0
    lone_throttles: int = 0
    """The throttles that came while the provider was serving other requests."""
    not_before: datetime = EPOCH
    ticket: str = ""
    """A random id under which a run's job reports how it ended. The leader draws it when it first takes the job."""
    done: bool = False

    @property
    def is_in_a_run(self) -> bool:
        return self.run_id not in (LIVE_RUN, HISTORY_RUN)


class Ending(StrEnum):
    """How a job ended. All but the first two are causes of failure."""

    JUDGED = "JUDGED"
    SKIPPED = "SKIPPED"
    """The call was erased, or changed so that the job had nothing left to ask."""
    BAD_ANSWER = "BAD_ANSWER"
    PROVIDER_ERROR = "PROVIDER_ERROR"
    THROTTLED = "THROTTLED"
    TOO_LONG = "TOO_LONG"
    FILTERED = "FILTERED"
    INTERNAL_ERROR = "INTERNAL_ERROR"
    FAILED_ELSEWHERE = "FAILED_ELSEWHERE"
    """Another job gave up on the call while this one waited."""

    @property
    def description(self) -> str:
        return _CAUSES.get(self, "")


_CAUSES = {
    Ending.BAD_ANSWER: "The model's answer could not be used.",
    Ending.PROVIDER_ERROR: "The provider gave an error, or no answer.",
    Ending.THROTTLED: "The request is probably larger than the provider's quota of tokens per minute.",
    Ending.TOO_LONG: "The transcript is too long for the model.",
    Ending.FILTERED: "The provider refused the request, as its content filter does.",
    Ending.INTERNAL_ERROR: "An error in aftercall stopped it. The server's log has the details.",
    Ending.FAILED_ELSEWHERE: "Judging had just failed on this call. The call says why.",
}


class RunKind(StrEnum):
    WAITING = "WAITING"
    RETRY = "RETRY"
    EXPERIMENT = "EXPERIMENT"
    MONITOR = "MONITOR"
    REJUDGE = "REJUDGE"


class RunStatus(StrEnum):
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    CANCELLED = "CANCELLED"


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """Jobs that were queued together."""

    id: str
    kind: RunKind
    subject: str
    """The id of the agent, experiment or monitor that it is for, if any."""
    request: str = ""
    """The same when the very same was asked for, as by a double click."""
    created_at: datetime
    total: int
    cancelled: int = 0
    remaining: int = 0

    @property
    def status(self) -> RunStatus:
        return RunStatus.CANCELLED if self.cancelled else RunStatus.RUNNING if self.remaining else RunStatus.FINISHED

    @property
    def finished(self) -> int:
        return max(0, self.total - self.remaining - self.cancelled)


@dataclass(frozen=True, slots=True)
class RunResult:
    """What became of the calls that a run has finished with."""

    judged: int
    skipped: int
    failures: dict[Ending, int]
    """By cause, the commonest first."""

    @classmethod
    def of(cls, endings: Counter[Ending]) -> Self:
        rest = dict(endings.most_common())
        return cls(judged=rest.pop(Ending.JUDGED, 0), skipped=rest.pop(Ending.SKIPPED, 0), failures=rest)

    @property
    def failed(self) -> int:
        return sum(self.failures.values())
