"""Seeded simulations of what stands out, of slices' intervals, and of fairness within slices."""

import numpy as np
import pytest
from scipy import stats as reference

from aftercall.stats import ExperimentVerdict, WithheldReason
from aftercall.stats.mix import MixCell
from aftercall.stats.slices import Group, Sums, Whole, mean_interval, standouts
from tests.stats.builders import cell, compared

pytestmark = pytest.mark.slow

RUNS = 400
VALUE_COUNTS = [2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 50, 100]
DRAWS = {
    "a common outcome": lambda rng, n: rng.random(n) < 0.7,
    "a rare failure": lambda rng, n: rng.random(n) < 0.99,
    "a score": lambda rng, n: rng.choice([1, 2, 3, 4, 5], n, p=[0.03, 0.02, 0.05, 0.2, 0.7]),
    "a long-tailed cost": lambda rng, n: -rng.lognormal(0, 1, n),
}


def twenty_keys(rng, calls):
    """A key's nth value is 1/n as common as its first."""
    shares = (1 / np.arange(1, count + 1) for count in VALUE_COUNTS)
    return {f"key{n}": rng.choice(len(p), calls, p=p / p.sum()) for n, p in enumerate(shares)}


def named(keys, values):
    is_rate, values = values.dtype == bool, values.astype(float)
    groups = [
        Group(key, str(value), calls, total)
        for key, of in keys.items()
        for value, (calls, total) in enumerate(zip(np.bincount(of).tolist(), np.bincount(of, values), strict=True))
    ]
    whole = Whole(len(values), *(float((values**power).sum()) for power in (1, 2, 3)))
    return [(one.key, one.value) for one in standouts(groups, whole, higher_is_better=True, is_rate=is_rate)]


def false_alarms(draw, calls, runs=RUNS):
    rng = np.random.default_rng(1)
    keys = twenty_keys(rng, calls)
    return np.mean([bool(named(keys, draw(rng, calls))) for _ in range(runs)])


def power(rate, calls, runs=RUNS):
    rng = np.random.default_rng(2)
    is_worse = np.arange(calls) < 300
    keys = twenty_keys(rng, calls) | {"key0": is_worse.astype(int)}
    return np.mean([("key0", "1") in named(keys, rng.random(calls) < rate - 0.15 * is_worse) for _ in range(runs)])


@pytest.mark.parametrize("calls", [300, 3000])
@pytest.mark.parametrize("kind", DRAWS)
def test_with_no_real_difference_a_slice_is_named_in_at_most_5_percent_of_runs(kind, calls):
    assert false_alarms(DRAWS[kind], calls) <= 0.05


@pytest.mark.parametrize(("rate", "calls"), [(0.8, 1000), (0.55, 2000), (0.7, 10_000)])
def test_a_slice_of_300_calls_that_is_15_points_worse_is_found_4_times_in_5(rate, calls):
    assert power(rate, calls) >= 0.8


def test_a_slice_that_does_better_or_a_constant_measure_names_nothing():
    keys = {"tier": np.repeat([0, 1, 2], [50, 2000, 2000])}

    assert named(keys, np.concatenate([np.ones(50), np.arange(4000) % 2]).astype(bool)) == []
    assert named(keys, np.full(4050, 0.1)) == []


def sums(sizes, totals):
    squares = {"size_squares": sizes @ sizes, "total_squares": totals @ totals, "products": sizes @ totals}
    return Sums(calls=len(sizes), size=sizes.sum(), total=totals.sum(), **squares)


def test_with_one_value_a_call_the_interval_is_students():
    values = np.array([3.0, 5, 4, 1, 5, 2])

    found = mean_interval(sums(np.ones(6), values), is_rate=False)

    assert (found.low, found.high) == pytest.approx(reference.ttest_1samp(values, 0).confidence_interval())


def test_the_interval_allows_for_one_calls_replies_being_alike():
    rng, covered = np.random.default_rng(3), 0
    for _ in range(RUNS):
        sizes = rng.integers(1, 20, 60)
        found = mean_interval(sums(sizes, sizes * rng.normal(900, 200, 60)), is_rate=False)
        covered += found.low < 900 < found.high

    assert covered / RUNS >= 0.92


def experiment(rng, easy_shares, lift=0.0, calls=1000):
    """Easy callers succeed 80% of the time and others 40%. Nineteen more keys tell nothing."""
    cells, mix = [], []
    for is_b, share in enumerate(easy_shares):
        keys = twenty_keys(rng, calls) | {"key0": (rng.random(calls) < share).astype(int)}
        met = rng.random(calls) < 0.4 + 0.4 * keys["key0"] + lift * is_b
        cells.append(cell("AB"[is_b], calls, int(met.sum())))
        for key, of in keys.items():
            for value, (judged, total) in enumerate(zip(np.bincount(of).tolist(), np.bincount(of, met), strict=True)):
                mix += [MixCell(key, str(value), bool(is_b), judged, total, total)] * bool(judged)
    return compared(cells, higher_is_better=True, dimensions=mix)


@pytest.mark.parametrize("easy_shares", [(0.3, 0.7), (0.45, 0.6), (0.0, 1.0)])
def test_an_arm_that_merely_gets_easier_callers_is_not_named_a_winner(easy_shares):
    rng = np.random.default_rng(4)
    found = [experiment(rng, easy_shares) for _ in range(60)]

    assert [one for one in found if one.verdict is ExperimentVerdict.B_WINS] == []
    assert {(one.withheld.reason, one.withheld.dimension) for one in found if one.withheld} == {
        (WithheldReason.DIMENSION_MIX, "key0")
    }


@pytest.mark.parametrize("easy_shares", [(0.5, 0.5), (0.4, 0.6), (0.55, 0.45)])
def test_a_real_lead_still_wins(easy_shares):
    rng = np.random.default_rng(5)

    assert sum(experiment(rng, easy_shares, 0.15).verdict is ExperimentVerdict.B_WINS for _ in range(60)) >= 54
