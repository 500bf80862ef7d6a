"""Tells a step at a change of prompt from a steady trend through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

from aftercall.stats.samples import Sample, paired_size
from aftercall.stats.sequential import Difference, padded_variance

MIN_DAYS = 5
_Z_95 = 1.96

Days = Sequence[tuple[int, Sample]]
"""One arm's days that have judged calls, each with its number in the calendar."""


@dataclass(frozen=True, slots=True)
class Step:
    """B minus A on the 0 to 1 scale, once the trend is taken out."""

    gap: float
    variance: float

    def confirms(self, other: Difference) -> bool:
        return self.gap * other.gap > 0 and abs(self.gap) > _Z_95 * sqrt(self.variance)


def mean_day(days: Days) -> float:
    return sum(number * day.count for number, day in days) / _total(days).count


def step(a: Days, b: Days) -> Step:
    """Fits the daily means to two parallel lines, one for each arm, weighted by calls. Each needs `MIN_DAYS` days."""
    total_a, total_b, middle_a, middle_b = _total(a), _total(b), mean_day(a), mean_day(b)
    # Measured from the middle of its own arm, a day says nothing of the step and only of the slope.
    points = [
        (day.count, number - middle, day.mean - mean)
        for days, middle, mean in ((a, middle_a, total_a.mean), (b, middle_b, total_b.mean))
        for number, day in days
    ]
    spread = sum(calls * x**2 for calls, x, _ in points)
    slope = sum(calls * x * y for calls, x, y in points) / spread
    residual = sum(calls * (y - slope * x) ** 2 for calls, x, y in points) / (len(points) - 3)
    # A few days can fall on a line by luck, so the noise is never taken as less than that of sampling.
    noise, apart = max(residual, padded_variance(total_a + total_b)), middle_b - middle_a
    return Step(
        gap=total_b.mean - total_a.mean - slope * apart,
        variance=noise * (1 / paired_size(total_a.count, total_b.count) + apart**2 / spread),
    )


def _total(days: Days) -> Sample:
    return sum((day for _, day in days), Sample(0, 0, 0))
