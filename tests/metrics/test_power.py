"""Seeded experiments on reply latency, through the scale and the test that real ones use."""

from datetime import UTC, datetime
from random import Random
from statistics import fmean

import pytest

from aftercall import stats
from aftercall.schema.calls.call_metrics import METRICS, CallMetric

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
RUNS = 100


def one_call(random, median_ms, slower_ms):
    """Calls differ from each other, replies have a long tail, and one in fifty stalls for up to half a minute."""
    pace = median_ms * random.lognormvariate(0, 0.3)
    stalls = (random.uniform(3000, 30_000) * (random.random() < 0.02) for _ in range(random.randint(1, 12)))
    return slower_ms + fmean(pace * random.lognormvariate(0, 0.5) + stall for stall in stalls)


def verdict(arms):
    both = sorted(arms["A"] + arms["B"])
    high = METRICS[CallMetric.REPLY_LATENCY_MS].fitted_ceiling(both[int(0.95 * len(both))])
    bounded = {arm: [min(value, high) for value in values] for arm, values in arms.items()}
    cells = [
        stats.Cell(arm, "agent", "", NOON.date(), len(values), sum(values), sum(v * v for v in values), NOON, NOON)
        for arm, values in bounded.items()
    ]
    a, b = (stats.Arm(arm, len(values)) for arm, values in arms.items())
    return stats.compare(cells, a, b, scale=stats.Scale(0, high), higher_is_better=False, rows=3).verdict


def share_with(wanted, median_ms, slower_ms):
    """Of experiments with three rows that are looked at after every 25 calls an arm, up to 250."""
    random, found = Random(1), 0
    for _ in range(RUNS):
        a, b = ([one_call(random, median_ms, extra) for _ in range(250)] for extra in (0, slower_ms))
        found += any(verdict({"A": a[:n], "B": b[:n]}) in wanted for n in range(25, 251, 25))
    return found / RUNS


@pytest.mark.parametrize("median_ms", [800, 1500])
def test_replies_that_are_600_ms_slower_are_found_within_250_calls_an_arm(median_ms):
    assert share_with({"A_WINS"}, median_ms, 600) >= 0.8


def test_equal_arms_seldom_have_a_winner():
    assert share_with({"A_WINS", "B_WINS"}, 800, 0) <= 0.05


@pytest.mark.parametrize(("p95", "ceiling"), [(0, 0.0001), (0.0004, 0.00075), (0.6, 1)])
def test_a_costs_scale_follows_the_calls(p95, ceiling):
    assert METRICS[CallMetric.COST_USD].fitted_ceiling(p95) == pytest.approx(ceiling)
