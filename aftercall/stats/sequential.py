"""A normal-mixture sequential test of two means, valid however often it is looked at."""

from dataclasses import dataclass
from math import exp, log, log1p, sqrt
from operator import mul

from aftercall.stats.samples import Interval, Sample, paired_size

ALPHA = 0.05
MIN_JUDGED = 20
# Each part's weight, and a sample size that sets where it is sharpest. The second part finds large gaps early.
# These are no settings: tuning them after a look voids the guarantee.
_MIXTURE = ((0.75, 25), (0.25, 3))
_TOLERANCE = 1e-12
# Two imaginary 0s and two imaginary 1s, so that a small or constant sample never looks certain.
_PADDING = Sample(count=4, total=2, squares=2)


@dataclass(frozen=True, slots=True)
class Difference:
    """B minus A on the 0 to 1 scale. The p-value and the margin allow for every row of the experiment."""

    gap: float
    variance: float
    size: float
    rows: int

    @property
    def log_evidence(self) -> float:
        return _log_evidence(self.gap**2 / self.variance, self.size)[0]

    @property
    def p_value(self) -> float:
        return min(1.0, self.rows * exp(-self.log_evidence))

    @property
    def margin(self) -> float:
        """The gap at which the p-value would reach `ALPHA`."""
        # Newton's method always converges here, since the function is increasing and convex.
        z_squared, wanted = 0.0, log(self.rows / ALPHA)
        found, slope = _log_evidence(z_squared, self.size)
        while abs(found - wanted) > _TOLERANCE:
            z_squared += (wanted - found) / slope
            found, slope = _log_evidence(z_squared, self.size)
        return sqrt(z_squared * self.variance)

    @property
    def clear(self) -> bool:
        """True exactly when the interval excludes zero."""
        return self.p_value < ALPHA

    @property
    def interval(self) -> Interval:
        margin = self.margin
        return Interval(max(-1.0, self.gap - margin), min(1.0, self.gap + margin))

    def confirms(self, other: "Difference") -> bool:
        return self.clear and self.gap * other.gap > 0


def difference(a: Sample, b: Sample, rows: int, extra_variance: float = 0.0) -> Difference:
    size = paired_size(a.count, b.count)
    # Each estimate alone is too small somewhere: separate for rare events, pooled for a small, widely spread arm.
    separate = padded_variance(a) / a.count + padded_variance(b) / b.count
    pooled = padded_variance(a + b) / size
    return Difference(b.mean - a.mean, max(separate, pooled) + extra_variance, size, rows)


def padded_variance(sample: Sample) -> float:
    return (sample + _PADDING).variance


def _log_evidence(z_squared: float, size: float) -> tuple[float, float]:
    """The log of the mixture's likelihood ratio, and its slope in `z_squared`."""
    slopes = [size / (size + tuning) / 2 for _, tuning in _MIXTURE]
    logs = [
        log(weight) + slope * z_squared - log1p(size / tuning) / 2
        for (weight, tuning), slope in zip(_MIXTURE, slopes, strict=True)
    ]
    # Relative to the largest part, since strong evidence overflows a float.
    largest = max(logs)
    parts = [exp(one - largest) for one in logs]
    return largest + log(sum(parts)), sum(map(mul, parts, slopes)) / sum(parts)
