"""The evidence and the interval, against numerical integration."""

from dataclasses import replace
from math import inf, sqrt

import pytest
from scipy.integrate import quad
from scipy.stats import norm

from aftercall.stats import ExperimentVerdict
from aftercall.stats.samples import Sample
from aftercall.stats.sequential import difference
from tests.stats.builders import cell, compared


def rate(calls, yes):
    return Sample(calls, yes, yes)


@pytest.mark.parametrize(("a", "b"), [((30, 16), (26, 0)), ((400, 80), (400, 120)), ((90, 9), (900, 260))])
def test_the_p_value_is_one_over_the_likelihood_ratio_averaged_over_true_gaps(a, b):
    found = difference(rate(*a), rate(*b), rows=1)
    z = found.gap / sqrt(found.variance)

    def weighted(shift):
        prior = sum(weight * norm.pdf(shift, 0, sqrt(found.size / size)) for weight, size in ((0.75, 25), (0.25, 3)))
        return prior * norm.pdf(z - shift) / norm.pdf(z)

    assert found.p_value == pytest.approx(1 / quad(weighted, -inf, inf)[0])


@pytest.mark.parametrize("calls", [20, 400, 10**9])
@pytest.mark.parametrize("rows", [1, 60])
def test_the_interval_ends_where_the_p_value_is_five_percent(calls, rows):
    found = difference(rate(calls, calls // 10), rate(calls, calls), rows)

    assert replace(found, gap=found.margin).p_value == pytest.approx(0.05)


def test_a_collapse_shows_within_thirty_calls():
    result = compared([cell("A", 30, 16), cell("B", 26, 0)], higher_is_better=True, rows=2)

    assert result.verdict is ExperimentVerdict.A_WINS
