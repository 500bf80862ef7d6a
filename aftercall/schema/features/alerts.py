"""Rules that watch a rate, and the webhooks that they send."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from aftercall.schema.calls.call_metrics import Unit
from aftercall.schema.calls.dimensions import DimensionFilter
from aftercall.schema.calls.verdicts import GOAL_PREFIX, MONITOR_PREFIX
from aftercall.schema.features.webhooks import Delivery, Destination


class AlertKind(StrEnum):
    GOAL = "GOAL"
    MONITOR = "MONITOR"
    MEASURE = "MEASURE"
    STALLED = "STALLED"


@dataclass(frozen=True, slots=True)
class AlertValue:
    calls: int
    """Judged calls in the window. For STALLED, calls that have waited for longer than it."""
    value: float | None = None
    is_rate: bool = True
    measure_name: str = ""
    unit: Unit | None = None

    def spell(self, value: float) -> str:
        if self.unit is Unit.MILLISECONDS:
            return f"{value:,.0f} ms"
        if self.unit is Unit.USD:
            return f"${value:.4g}"
        return f"{value * 100:.4g}%" if self.is_rate else f"{value:.4g}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert(Destination):
    kind: AlertKind
    agent_id: str
    """Empty for every agent."""
    goal_name: str
    """Empty for every goal."""
    monitor_id: str
    other_measure: str = ""
    """The key of a measure that is no goal or monitor."""
    dimensions: tuple[DimensionFilter, ...] = ()
    percentile: int | None = None
    """Of a metric, in place of its mean."""
    below: float | None
    above: float | None
    window_minutes: int
    min_calls: int

    @property
    def measure_key(self) -> str:
        """Empty if it watches every goal, or waiting calls."""
        if self.monitor_id:
            return MONITOR_PREFIX + self.monitor_id
        return GOAL_PREFIX + self.goal_name if self.goal_name else self.other_measure

    def is_breached(self, reading: AlertValue) -> bool | None:
        """None when there are too few calls to tell."""
        if self.kind is AlertKind.STALLED:
            return reading.calls >= self.min_calls
        if reading.value is None or reading.calls < self.min_calls:
            return None
        too_low = self.below is not None and reading.value < self.below
        return too_low or (self.above is not None and reading.value > self.above)


class EventKind(StrEnum):
    OPENED = "OPENED"
    CLEARED = "CLEARED"
    TEST = "TEST"


@dataclass(frozen=True, slots=True, kw_only=True)
class Event(Delivery):
    """A change in an alert's state and the webhook that tells of it, so that neither is stored without the other."""

    alert_id: str
    number: int
    """Of the incident, from 1 for each alert. Tests have numbers of their own."""
    kind: EventKind
    at: datetime
    summary: str
    calls: int = 0
    value: float | None = None
    slice_key: str = ""
    slice_value: str = ""
    """The calls that explain the incident. It is kept out of `summary` so that erasure can remove it."""
    slice_figures: str = ""

    @property
    def text(self) -> str:
        cause = f" This comes mostly from calls with {self.slice_key} = {self.slice_value}: {self.slice_figures}."
        return self.summary + cause * bool(self.slice_value)

    @property
    def id(self) -> str:
        return f"{self.alert_id}-{self.number}-{self.kind.lower()}"


@dataclass(frozen=True, slots=True)
class Incident:
    opened: Event
    cleared: Event | None = None
