"""Tests all the rows of a check, at 5% between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from aftercall.stats.sequential import ALPHA
from aftercall.stats.shipping.groups import Group, mean_gap
from aftercall.stats.shipping.permutation import p_worse
from aftercall.stats.shipping.sensitivity import smallest_drop


@dataclass(frozen=True, slots=True)
class Finding:
    gap: float
    """The candidate less the baseline, within groups. Below 0 is worse."""
    p: float
    """It allows for the other rows, and gives the candidate the benefit of every value that is lacking."""
    smallest_drop: float | None

    @property
    def is_worse(self) -> bool:
        # Small samples give exactly 1 in 20, and rounding must not decide those.
        return round(self.p, 12) <= ALPHA


def look(rows: Sequence[Sequence[Group]]) -> list[Finding | None]:
    """A row gets None if none of its groups has values on both sides."""
    favoured = [[group.in_candidates_favour() for group in groups] for groups in rows]
    # A row that varies within no group cannot fail, however its calls are dealt, so it takes no share of the 5%.
    varies = [any(len({*group.baseline, *group.candidate}) > 1 for group in groups) for groups in favoured]
    findings: list[Finding | None] = []
    for groups, tested, counts in zip(rows, favoured, varies, strict=True):
        if compared := [group for group in groups if group.has_both]:
            tests = sum(varies) + (not counts)
            p = min(1.0, tests * p_worse([group for group in tested if group.has_both]))
            findings.append(Finding(mean_gap(compared), p, smallest_drop(compared, ALPHA / tests)))
        else:
            findings.append(None)
    return findings
