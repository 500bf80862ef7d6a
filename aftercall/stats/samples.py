"""Sufficient statistics, and the 0 to 1 scale that all inference works on."""

from dataclasses import dataclass
from typing import Self

from aftercall.schema.calls.call_metrics import Unit


@dataclass(frozen=True, slots=True)
class Interval:
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Sample:
    """Values between 0 and 1: their count, sum and sum of squares. Weighting makes the count fractional."""

    count: float
    total: float
    squares: float

    @classmethod
    def of(cls, count: float, mean: float, variance: float = 0.0) -> Self:
        return cls(count, count * mean, count * (variance + mean**2))

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.count + other.count, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        # Rounding can leave a constant sample just under zero.
        return max(0.0, self.squares / self.count - self.mean**2)


def paired_size(a: float, b: float) -> float:
    """The size of one sample whose mean is as precise as the gap between samples of sizes `a` and `b`."""
    return a * b / (a + b)


@dataclass(frozen=True, slots=True)
class Scale:
    """The range of a score. For values that are only ever 0 or 1, use `RATE`."""

    low: float
    high: float
    is_rate: bool = False
    unit: Unit | None = None

    @property
    def width(self) -> float:
        return self.high - self.low

    def sample(self, count: float, total: float, squares: float) -> Sample:
        """Move sums in this scale's units onto the 0 to 1 scale."""
        low, width = self.low, self.width
        return Sample(count, (total - count * low) / width, (squares - 2 * low * total + count * low**2) / width**2)


RATE = Scale(0, 1, is_rate=True)
