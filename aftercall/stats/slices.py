"""One measure over slices of the calls: each slice's interval, and which of them do clearly worse than the rest.

The first call imports scipy, which is slow enough to keep off the event loop.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import erfc, sqrt

from aftercall.stats.accuracy import wilson
from aftercall.stats.samples import Interval
from aftercall.stats.sequential import ALPHA, MIN_JUDGED

# Under this skewness the gamma curve is the normal one.
_SYMMETRIC = 1e-3
# Relative to the mean square, a variance this small is rounding.
_CONSTANT = 1e-10


@dataclass(frozen=True, slots=True, kw_only=True)
class Sums:
    """Over calls that have one or more values each. A call's `size` is how many, and its `total` is their sum."""

    calls: int
    size: int
    total: float
    size_squares: float
    total_squares: float
    products: float


@dataclass(frozen=True, slots=True)
class Group:
    """The calls with one value of a dimension, which have one value of the measure each."""

    key: str
    value: str
    calls: int
    total: float


@dataclass(frozen=True, slots=True)
class Whole:
    """Every call's value: how many, and the sums of their first three powers."""

    calls: int
    total: float
    squares: float
    cubes: float

    @property
    def mean(self) -> float:
        return self.total / self.calls

    def mean_without(self, group: Group) -> float:
        return (self.total - group.total) / (self.calls - group.calls)


@dataclass(frozen=True, slots=True)
class Standout:
    key: str
    value: str
    calls: int
    mean: float
    rest: float

    @property
    def gap(self) -> float:
        return self.mean - self.rest


def mean_interval(sums: Sums, *, is_rate: bool) -> Interval | None:
    """95%, for one look. One call's values are alike, so the spread is taken between calls."""
    if is_rate:
        return wilson(sums.total, sums.size)
    if sums.calls < 2:
        return None
    from scipy.special import stdtrit

    mean = sums.total / sums.size
    spread = max(0.0, sums.total_squares - 2 * mean * sums.products + mean**2 * sums.size_squares)
    error = sqrt(spread * sums.calls / (sums.calls - 1)) / sums.size
    margin = float(stdtrit(sums.calls - 1, 1 - ALPHA / 2)) * error
    return Interval(mean - margin, mean + margin)


def standouts(
    groups: Iterable[Group], whole: Whole, *, higher_is_better: bool, is_rate: bool, searches: int = 1
) -> list[Standout]:
    """The clearest first. The chance of a false alarm is shared among `searches` like this, then among its slices."""
    tried = [group for group in groups if MIN_JUDGED <= group.calls <= whole.calls - MIN_JUDGED]
    if not tried:
        return []
    mean, mean_square = whole.mean, whole.squares / whole.calls
    variance, third_moment = mean_square - mean**2, whole.cubes / whole.calls - 3 * mean * mean_square + 2 * mean**3
    if variance <= _CONSTANT * mean_square:
        return []
    worse = -1 if higher_is_better else 1
    found = []
    for group in tried:
        # These are the exact moments of the sum of that many calls, drawn at random from them all.
        n, everyone = group.calls, whole.calls
        spread = sqrt(variance * n * (everyone - n) / (everyone - 1))
        skewness = worse * third_moment / variance * (everyone - 2 * n) / (everyone - 2) / spread
        # A rate's sum moves in whole steps, and half a step allows for that.
        z = (worse * (group.total - n * mean) - 0.5 * is_rate) / spread
        # The approximation is given half of the level, as a margin.
        if z > 0 and _tail(z, skewness) < ALPHA / 2 / searches / len(tried):
            found.append((z, Standout(group.key, group.value, n, group.total / n, whole.mean_without(group))))
    return [standout for _, standout in sorted(found, key=lambda each: (-each[0], each[1].key, each[1].value))]


def explains(standout: Standout, now: Whole, earlier: Whole, its_earlier: Group | None, *, limit: float) -> bool:
    """Whether the other calls have moved by at most half as much as all of them. A slice may always have been worse.

    With no earlier calls to go by, the other calls must be on the good side of the alert's `limit`.
    """
    if earlier.calls - (its_earlier.calls if its_earlier else 0) < MIN_JUDGED:
        return (standout.rest - limit) * standout.gap <= 0
    rest_before = earlier.mean_without(its_earlier) if its_earlier else earlier.mean
    worse = 1 if standout.gap > 0 else -1
    drop = worse * (now.mean - earlier.mean)
    return drop > 0 and worse * (standout.rest - rest_before) <= drop / 2


def _tail(z: float, skewness: float) -> float:
    """The chance of `z` or more, under a gamma curve. A normal one would take rare failures or long waits for signs."""
    if skewness < _SYMMETRIC:
        return erfc(z / sqrt(2)) / 2
    from scipy.special import gammaincc

    shape = 4 / skewness**2
    return float(gammaincc(shape, shape + z * sqrt(shape)))
