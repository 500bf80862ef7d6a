"""The smallest drop that these calls would have caught 4 times in 5. It is an estimate, and decides nothing."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist, fmean

import numpy as np

from aftercall.stats.samples import paired_size
from aftercall.stats.shipping.groups import Group

_POWER = 0.8
_BROKEN_SHARES = np.linspace(0, 1, 1001)[1:]


def smallest_drop(groups: Sequence[Group], alpha: float) -> float | None:
    """None if no drop would be caught.

    It imagines a candidate like the baseline, but with a share of its calls broken, which get the worst value.
    """
    mean, square, noise = _moments(groups)
    if not mean:
        return None
    broken, between = _BROKEN_SHARES, square - noise
    its_noise = (1 - broken) * square - (1 - broken) ** 2 * between
    weights, expected_by_test, real = 0.0, np.zeros_like(broken), np.zeros_like(broken)
    for (a, b), count in Counter((len(group.baseline), len(group.candidate)) for group in groups).items():
        weight, of_gap = paired_size(a, b), noise / a + its_noise / b
        pooled = ((a - 1) * noise + (b - 1) * its_noise + weight * (broken**2 * between + of_gap)) / (a + b - 1)
        weights += count * weight
        expected_by_test += count * weight * pooled
        real += count * weight**2 * of_gap
    quantile = NormalDist().inv_cdf
    # A total moves in steps, so half of one is added.
    step = np.diff(sorted({0.0, *(value for group in groups for value in group.baseline + group.candidate)})).min()
    needed = quantile(1 - alpha) * np.sqrt(expected_by_test) + quantile(_POWER) * np.sqrt(real) + step / 2
    caught = broken[weights * broken * mean >= needed]
    return float(caught[0] * mean) if len(caught) else None


def _moments(groups: Sequence[Group]) -> tuple[float, float, float]:
    """The baseline's mean and mean square, and its variance between runs of one scenario."""
    weights = np.array([group.weight for group in groups])
    sides = [(fmean(g.baseline), fmean([value**2 for value in g.baseline]), fmean(g.candidate)) for g in groups]
    means, squares, candidates = np.array(sides).T
    mean, square, theirs, together = (
        float(np.average(values, weights=weights)) for values in (means, squares, candidates, means * candidates)
    )
    # A scenario may have run once a side, so its noise is told from how well the two sides agree.
    between = together * mean / theirs if theirs else mean**2
    return mean, square, max(0.0, square - max(between, mean**2))
