"""Counts of calls and of their values."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, NamedTuple

from pydantic import Field

from aftercall.schema.selection import VersionKey

_Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]
VersionPosition = tuple[_Int64, _Int64, str]


@dataclass(frozen=True, slots=True)
class Agent:
    agent_id: str
    last_call_at: datetime | None = None
    name: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity:
    agent_id: str = ""
    mean_duration_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TranscriptGap:
    """The calls of one agent that lack words for one reason."""

    agent_id: str
    hint: str
    calls: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    """How often goals were met."""

    agent_id: str = ""
    met: int = 0
    unmet: int = 0

    @property
    def rate(self) -> float | None:
        judged = self.met + self.unmet
        return self.met / judged if judged else None


class CallsOfDay(NamedTuple):
    day: date
    calls: int
    met: int
    unmet: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals(Completion):
    open: int = 0
    pending: int = 0
    judged: int = 0
    failed: int = 0
    no_transcript: int = 0
    nothing_to_judge: int = 0
    with_verdicts: int = 0
    goals_pending: int = 0
    goals_failed: int = 0
    goals_without_transcript: int = 0
    days: tuple[CallsOfDay, ...] = ()
    """Of one agent, in no order."""

    @property
    def ended(self) -> int:
        return self.pending + self.judged + self.failed + self.no_transcript + self.nothing_to_judge

    @property
    def total(self) -> int:
        return self.open + self.ended


class ValuesOfDay(NamedTuple):
    day: date
    judged: int
    total: float

    @property
    def mean(self) -> float:
        return self.total / self.judged


@dataclass(frozen=True, slots=True, kw_only=True)
class Trend:
    """How many values one measure has, and their sum, in all and by day."""

    measure: str = ""
    agent_id: str = ""
    question: str = ""
    """As it was put to the latest judged call."""
    judged: int = 0
    total: float = 0
    days: tuple[ValuesOfDay, ...] = ()

    @property
    def mean(self) -> float | None:
        return self.total / self.judged if self.judged else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Version(Completion):
    label: str
    derived: bool = False
    calls: int = 0
    first_call_at: datetime | None = None
    last_call_at: datetime | None = None
    tier: int = 0
    age: int = 0

    @property
    def key(self) -> VersionKey:
        return VersionKey(self.agent_id, self.label)

    @property
    def position(self) -> VersionPosition:
        return self.tier, self.age, self.label
