"""An arm may lead only because it got easier callers, so a lead must hold within each dimension that differs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import sqrt
from typing import NamedTuple

from aftercall.stats import fairness
from aftercall.stats.results import WithheldReason
from aftercall.stats.samples import Scale
from aftercall.stats.sequential import difference

_Z_FOR_5_PERCENT = 1.644854


class MixCell(NamedTuple):
    """The judged calls of one arm that have one value of a dimension. The empty value is for those with none."""

    key: str
    value: str
    in_arm_b: bool
    judged: int
    total: float
    squares: float


_Stratum = tuple[list[MixCell], list[MixCell]]


def checks(cells: Iterable[MixCell], scale: Scale, rows: int) -> list[fairness.Check]:
    """One for each key in which the arms differ, starting with the key in which they differ most clearly."""
    by_key: dict[str, dict[str, _Stratum]] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for cell in cells:
        by_key[cell.key][cell.value][cell.in_arm_b].append(cell)
    imbalances = {key: _imbalance([*strata.values()]) for key, strata in by_key.items()}
    found = []
    for key in sorted(imbalances, key=lambda key: (-imbalances[key], key)):
        if imbalances[key] > _Z_FOR_5_PERCENT:
            shared = [stratum for stratum in by_key[key].values() if all(stratum)]
            result = difference(*fairness.balance(shared, scale), rows) if shared else None
            found.append(fairness.Check(WithheldReason.DIMENSION_MIX, result, dimension=key))
    return found


def _imbalance(strata: Sequence[_Stratum]) -> float:
    """Pearson's chi-squared for the arms' shares of each value, as a normal score (Wilson and Hilferty)."""
    sizes = [(sum(cell.judged for cell in a), sum(cell.judged for cell in b)) for a, b in strata]
    all_a, all_b = map(sum, zip(*sizes, strict=True))
    if not (all_a and all_b and (freedom := len(sizes) - 1)):
        return 0.0
    chi_squared: float = sum((a * all_b - b * all_a) ** 2 / (a + b) for a, b in sizes) / (all_a * all_b)
    variance = 2 / (9 * freedom)
    return float((chi_squared / freedom) ** (1 / 3) - 1 + variance) / sqrt(variance)
