"""A normal-mixture sequential test of two means, valid however often it is looked at."""

from dataclasses import dataclass
from math import exp, log, log1p, sqrt

from aftercall.stats.samples import Interval, Sample, paired_size

ALPHA = 0.05
MIN_JUDGED = 20
# Sets the sample size at which the test is sharpest. It is no setting: tuning it after a look voids the guarantee.
_MIXTURE_SIZE = 25
# Two imaginary 0s and two imaginary 1s, so that a small or constant sample never looks certain.
_PADDING = Sample(count=4, total=2, squares=2)


@dataclass(frozen=True, slots=True)
class Difference:
    """B minus A on the 0 to 1 scale. The p-value and the margin allow for every row of the experiment."""

    gap: float
    variance: float
    log_evidence: float
    p_value: float
    margin: float

    @property
    def clear(self) -> bool:
        """True exactly when the interval excludes zero."""
        return self.p_value < ALPHA

    @property
    def interval(self) -> Interval:
        return Interval(max(-1.0, self.gap - self.margin), min(1.0, self.gap + self.margin))

    def confirms(self, other: "Difference") -> bool:
        return self.clear and self.gap * other.gap > 0


def difference(a: Sample, b: Sample, rows: int, extra_variance: float = 0.0) -> Difference:
    size = paired_size(a.count, b.count)
    gap = b.mean - a.mean
    # Each estimate alone is too small somewhere: separate for rare events, pooled for a small, widely spread arm.
    separate = (a + _PADDING).variance / a.count + (b + _PADDING).variance / b.count
    pooled = (a + b + _PADDING).variance / size
    variance = max(separate, pooled) + extra_variance

    ratio = size / _MIXTURE_SIZE
    log_evidence = (gap**2 / variance * ratio / (1 + ratio) - log1p(ratio)) / 2
    return Difference(
        gap=gap,
        variance=variance,
        log_evidence=log_evidence,
        p_value=min(1.0, rows * exp(-log_evidence)),
        margin=sqrt(variance * (1 + 1 / ratio) * (log1p(ratio) + 2 * log(rows / ALPHA))),
    )
