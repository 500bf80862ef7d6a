"""What every call measures without a judge: how long it took, how it sounded and what it cost."""

from dataclasses import dataclass
from enum import StrEnum
from math import floor, log10

METRIC_PREFIX = "metric:"


class CallMetric(StrEnum):
    DURATION_MS = "DURATION_MS"
    REPLY_LATENCY_MS = "REPLY_LATENCY_MS"
    INTERRUPTIONS = "INTERRUPTIONS"
    TOOL_FAILURES = "TOOL_FAILURES"
    LONGEST_SILENCE_MS = "LONGEST_SILENCE_MS"
    COST_USD = "COST_USD"


class Unit(StrEnum):
    MILLISECONDS = "MILLISECONDS"
    USD = "USD"
    COUNT = "COUNT"


@dataclass(frozen=True, slots=True)
class MetricDefinition:
    name: str
    unit: Unit
    least_ceiling: float
    ceiling: float
    """A call's value counts as at most this."""

    def fitted_ceiling(self, p95: float) -> float:
        """For a test, which loses power on a wide scale. Agents' costs and lengths differ a thousandfold."""
        wanted = max(1.5 * p95, self.least_ceiling)
        power = 10.0 ** floor(log10(wanted))
        return min(next(step * power for step in (1, 1.5, 2, 3, 5, 7.5, 10) if step * power >= wanted), self.ceiling)


_DAY_MS = 24 * 3600 * 1000
METRICS = {
    CallMetric.DURATION_MS: MetricDefinition("Call length", Unit.MILLISECONDS, 10_000, 30 * _DAY_MS),
    CallMetric.REPLY_LATENCY_MS: MetricDefinition("Reply latency", Unit.MILLISECONDS, 2000, _DAY_MS),
    CallMetric.INTERRUPTIONS: MetricDefinition("Interruptions", Unit.COUNT, 2, 1000),
    CallMetric.TOOL_FAILURES: MetricDefinition("Failed tools", Unit.COUNT, 2, 1000),
    CallMetric.LONGEST_SILENCE_MS: MetricDefinition("Longest silence", Unit.MILLISECONDS, 2000, 30 * _DAY_MS),
    CallMetric.COST_USD: MetricDefinition("Cost", Unit.USD, 0.0001, 1_000_000),
}
