"""Which calls a list, a figure or a run is about."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Self

from aftercall.schema import opaque
from aftercall.schema.calls.dimensions import DimensionFilter
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.measures import Measure, State

MAX_SEARCH_LENGTH = 200
ENDED = tuple(status for status in SessionStatus if status is not SessionStatus.OPEN)


@dataclass(frozen=True, slots=True, order=True)
class VersionKey:
    agent_id: str
    label: str

    @property
    def id(self) -> str:
        return opaque.encode((self.agent_id, self.label))

    @classmethod
    def from_id(cls, id: str) -> Self | None:
        return cls(*parts) if (parts := opaque.decode(id, tuple[str, str])) else None


class CallOutcome(StrEnum):
    ELIGIBLE = "ELIGIBLE"
    JUDGED = "JUDGED"
    UNJUDGED = "UNJUDGED"
    NOT_APPLICABLE = "NOT_APPLICABLE"
    BAD = "BAD"
    GOOD = "GOOD"


@dataclass(frozen=True, slots=True)
class WindowStart:
    """Compared with when a call got its value: for an outcome its own time, and otherwise the call's end."""

    at: datetime
    idle_at: datetime
    """A call with no end marker is known to be over only after the idle time, which may be longer than a window."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Every part that is set must hold. Its SQL is in `clickhouse.calls.selection`."""

    agent_ids: tuple[str, ...] | None = None
    session_ids: tuple[str, ...] | None = None
    started_from: datetime | None = None
    started_before: datetime | None = None
    known_from: WindowStart | None = None
    known_before: WindowStart | None = None
    account_id: str | None = None
    versions: tuple[VersionKey, ...] | None = None
    dimensions: tuple[DimensionFilter, ...] = ()
    statuses: tuple[SessionStatus, ...] | None = None
    failure_cause: str | None = None
    end_reasons: tuple[EndReason, ...] | None = None
    simulated: bool | None = None
    goal_name: str | None = None
    goal_met: bool | None = None
    """Of the goal that is named, or else of any goal."""
    has_goal_verdicts: bool = False
    search: str | None = None
    counted: bool = False
    """Only calls that have ended, and whose pieces do not conflict. No other call is in a rate."""
    measure: Measure | None = None
    """What the next three are about."""
    states: tuple[State, ...] = ()
    value_from: float | None = None
    value_below: float | None = None

    def for_figures(self) -> Self:
        """Test calls are listed and judged, but are in no rate or trend unless they are asked for."""
        return replace(self, simulated=bool(self.simulated))

    def of_agents_in(self, measures: Collection[Measure]) -> Self:
        """This only narrows the read, since other agents' calls have no value anyway."""
        if self.agent_ids is not None or not all(measure.agent_ids for measure in measures):
            return self
        return replace(self, agent_ids=tuple(sorted({id for measure in measures for id in measure.agent_ids})))

    def of_agent(self, agent_id: str | None) -> Self:
        return self if agent_id is None else replace(self, agent_ids=(agent_id,))

    def having(self, outcome: CallOutcome, measure: Measure) -> Self:
        """A bad value is one in the worse half of the measure's scale."""
        calls = replace(self.of_agents_in([measure]), measure=measure, states=(State.JUDGED,))
        unjudged, middle = (State.UNJUDGEABLE, State.FAILED, State.MISSING), (measure.low + measure.high) / 2
        match outcome:
            case CallOutcome.JUDGED:
                return calls
            case CallOutcome.ELIGIBLE:
                return replace(calls, counted=True, states=(State.JUDGED, *unjudged))
            case CallOutcome.NOT_APPLICABLE:
                return replace(calls, states=(State.NOT_APPLICABLE,))
            case CallOutcome.UNJUDGED:
                return replace(calls, counted=True, states=unjudged)
        wants_low = (outcome is CallOutcome.BAD) == measure.higher_is_better
        return replace(calls, value_below=middle) if wants_low else replace(calls, value_from=middle)
