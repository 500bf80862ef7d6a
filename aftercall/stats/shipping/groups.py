"""Test calls that can be compared with each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from aftercall.stats.samples import paired_size


@dataclass(slots=True)
class Group:
    """The values of one scenario's calls, from 0 at worst to 1 at best."""

    baseline: list[float] = field(default_factory=list)
    candidate: list[float] = field(default_factory=list)
    baseline_lacking: int = 0
    """Calls that should have a value, and have none."""
    candidate_lacking: int = 0

    @property
    def has_both(self) -> bool:
        return bool(self.baseline and self.candidate)

    @property
    def weight(self) -> float:
        return paired_size(len(self.baseline), len(self.candidate))

    @property
    def gap(self) -> float:
        return fmean(self.candidate) - fmean(self.baseline)

    def in_candidates_favour(self) -> "Group":
        """With every value that is lacking filled in as the candidate would wish."""
        if not (self.baseline_lacking or self.candidate_lacking):
            return self
        return Group(self.baseline + [0.0] * self.baseline_lacking, self.candidate + [1.0] * self.candidate_lacking)


def mean_gap(groups: Sequence[Group]) -> float:
    """The groups count as they do in the test, so the gap and the p-value never point different ways."""
    return fmean([group.gap for group in groups], [group.weight for group in groups])
