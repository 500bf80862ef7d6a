"""The classic one-look tests."""

from math import sqrt

from aftercall.stats.results import ArmResult, Comparison, ExperimentVerdict

# On the 0 to 1 scale, a variance this small is rounding.
_CONSTANT = 1e-12


def fixed_p(comparison: Comparison) -> float | None:
    """Fisher's p-value for rates and Welch's for scores: a detail that never picks a winner.

    It holds for one planned look at one row. None while calls are needed, or when both arms' scores are constant.
    The first call imports scipy, which is slow enough to keep off the event loop.
    """
    if comparison.verdict is ExperimentVerdict.NEEDS_CALLS:
        return None
    from scipy import stats

    arms = (comparison.a, comparison.b)
    if comparison.scale.is_rate:
        return float(stats.fisher_exact([_outcomes(arm) for arm in arms]).pvalue)
    a, b = (_moments(arm, comparison.scale.width) for arm in arms)
    if a[1] == b[1] == 0:
        return None
    return float(stats.ttest_ind_from_stats(*a, *b, equal_var=False).pvalue)


def _outcomes(arm: ArmResult) -> tuple[int, int]:
    assert arm.value is not None
    ones = round(arm.value * arm.judged)
    return ones, arm.judged - ones


def _moments(arm: ArmResult, width: float) -> tuple[float, float, int]:
    """Mean, sample standard deviation and count."""
    assert arm.value is not None
    assert arm.variance is not None
    variance = arm.variance * arm.judged / (arm.judged - 1)
    return arm.value, sqrt(variance) if variance / width**2 > _CONSTANT else 0.0, arm.judged
