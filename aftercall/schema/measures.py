"""What figures are about. Totals, trends, experiment rows, alerts and reviews are each written once, over a measure."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Self

from aftercall.schema.calls.call_metrics import METRIC_PREFIX, METRICS, CallMetric, Unit
from aftercall.schema.calls.outcomes import OUTCOME_PREFIX, OutcomeDefinition
from aftercall.schema.calls.verdicts import GOAL_PREFIX, MONITOR_PREFIX
from aftercall.schema.features.monitors import Monitor, MonitorKind

KEY_PREFIXES = {
    "monitor_id": MONITOR_PREFIX,
    "goal_name": GOAL_PREFIX,
    "outcome_name": OUTCOME_PREFIX,
    "metric": METRIC_PREFIX,
}
"""Each field by which the API names a measure, and how that measure's key begins. Rows are listed in this order."""


def names_in(keys: Iterable[str], prefix: str) -> list[str]:
    return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]


class MeasureKind(StrEnum):
    GOAL = "GOAL"
    FLAG = "FLAG"
    SCORE = "SCORE"
    RULE = "RULE"
    OUTCOME = "OUTCOME"
    METRIC = "METRIC"


class State(IntEnum):
    """Where one call stands with one measure."""

    INELIGIBLE = 0
    NOT_APPLICABLE = 1
    """The judge found that the measure's condition does not hold."""
    JUDGED = 2
    UNJUDGEABLE = 3
    FAILED = 4
    MISSING = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Measure:
    """Anything that gives a call a value, or none. Its SQL is in `clickhouse.calls.measures`."""

    kind: MeasureKind
    key: str
    name: str
    higher_is_better: bool
    is_rate: bool = True
    """Each value is 1 or 0, so their mean is a rate."""
    low: float = 0
    high: float = 1
    agent_ids: tuple[str, ...] = ()
    """Only these agents' calls are measured. Empty means every agent."""
    outcome: OutcomeDefinition | None = None
    metric: CallMetric | None = None
    unit: Unit | None = None
    question: str = ""
    """Only verdicts on this question count. Empty means any wording."""
    monitor: Monitor | None = None
    as_of: datetime | None = None
    """Where a rewording has replaced a verdict since this time, the earlier verdict counts."""

    @classmethod
    def of_goal(cls, name: str) -> Self:
        return cls(kind=MeasureKind.GOAL, key=GOAL_PREFIX + name, name=name, higher_is_better=True)

    @classmethod
    def of_monitor(cls, monitor: Monitor) -> Self:
        is_score = monitor.check.kind is MonitorKind.SCORE
        return cls(
            kind=MeasureKind(monitor.check.kind),
            key=monitor.key,
            name=monitor.name,
            higher_is_better=is_score,
            is_rate=not is_score,
            low=monitor.check.scale_min,
            high=monitor.check.scale_max,
            agent_ids=monitor.agent_ids,
            question=monitor.question,
            monitor=monitor,
        )

    @classmethod
    def of_outcome(cls, outcome: OutcomeDefinition) -> Self:
        return cls(
            kind=MeasureKind.OUTCOME,
            key=OUTCOME_PREFIX + outcome.declared.name,
            name=outcome.declared.name,
            higher_is_better=outcome.declared.higher_is_better,
            is_rate=outcome.is_yes_or_no,
            low=outcome.scale[0],
            high=outcome.scale[1],
            outcome=outcome,
        )

    @classmethod
    def of_metric(cls, metric: CallMetric) -> Self:
        return cls(
            kind=MeasureKind.METRIC,
            key=METRIC_PREFIX + metric,
            name=METRICS[metric].name,
            higher_is_better=False,
            is_rate=False,
            high=METRICS[metric].ceiling,
            metric=metric,
            unit=METRICS[metric].unit,
        )

    @property
    def is_verdict(self) -> bool:
        """A judge or a rule gives it, so a call that lacks it can be evaluated."""
        return self.kind is MeasureKind.GOAL or self.monitor is not None

    @property
    def needs_model(self) -> bool:
        return self.is_verdict and self.kind is not MeasureKind.RULE
