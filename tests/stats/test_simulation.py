"""Experiments watched as they run, with a look after every 20 calls of arm A, up to 2,000, or after every day."""

import numpy as np
import pytest

from aftercall.stats import RATE, Arm, ExperimentVerdict, Scale, compare, plan
from tests.stats.builders import cell, compared

pytestmark = pytest.mark.slow

RUNS = 400
WINS = (ExperimentVerdict.A_WINS, ExperimentVerdict.B_WINS)
SKEWED_SCORES = {1: 0.02, 2: 0.02, 3: 0.04, 4: 0.12, 5: 0.80}


def rate(share):
    return {0: 1 - share, 1: share}


def looks(random, arm, chances, step, count):
    """One arm's running totals at each look."""
    values = np.array(list(chances))
    seen = random.multinomial(step, list(chances.values()), count).cumsum(axis=0)
    empty = cell(arm, 0, 0)
    for judged, total, squares in (seen @ np.array([values**0, values, values**2]).T).tolist():
        yield empty._replace(judged=judged, total=total, squares=squares)


def share_with_a_winner(chances_a, chances_b, *, scale=RATE, steps=(20, 20), count=100):
    random = np.random.default_rng(1)

    def names_a_winner(a, b):
        arms = Arm("A", a.judged), Arm("B", b.judged)
        return compare([a, b], *arms, scale=scale, higher_is_better=True, rows=1).verdict in WINS

    def run():
        a, b = looks(random, "A", chances_a, steps[0], count), looks(random, "B", chances_b, steps[1], count)
        return any(map(names_a_winner, a, b))

    return sum(run() for _ in range(RUNS)) / RUNS


@pytest.mark.parametrize(
    ("chances", "scale", "steps"),
    [
        pytest.param(rate(0.2), RATE, (20, 20), id="20% rate"),
        pytest.param(rate(0.01), RATE, (20, 200), id="1% rate, 1 to 10"),
        pytest.param(SKEWED_SCORES, Scale(1, 5), (20, 20), id="skewed score"),
    ],
)
def test_identical_arms_rarely_have_a_winner(chances, scale, steps):
    false_winners = share_with_a_winner(chances, chances, scale=scale, steps=steps)

    print(f"false winners: {false_winners:.2%}")
    assert false_winners <= 0.05


def test_the_planned_calls_find_a_real_gap_about_four_times_in_five():
    calls = plan(0.1, baseline=0.2).more_calls

    power = share_with_a_winner(rate(0.2), rate(0.3), steps=(calls, calls), count=1)

    print(f"power: {power:.2%}")
    assert 0.74 <= power <= 0.86


def share_with_a_winner_after_a_switch(*, drift=0.0, swing=0.0, effect=0.0):
    """14 days of A and then 14 of B, with 200 calls a day from a rate of 20%, looked at daily."""
    random, days = np.random.default_rng(1), np.arange(28)

    def run():
        rates = 0.2 + drift * days / 27 + effect * (days >= 14) + random.normal(0, swing, 28)
        flagged = random.binomial(200, rates.clip(0, 1)).tolist()
        cells = [cell("AB"[day >= 14], 200, count, day=day) for day, count in enumerate(flagged)]
        return any(compared(cells[:end]).verdict in WINS for end in range(15, 29))

    return sum(run() for _ in range(RUNS)) / RUNS


@pytest.mark.parametrize(
    ("truth", "least", "most"),
    [
        pytest.param({}, 0, 0.05, id="no change"),
        pytest.param({"drift": 0.1}, 0, 0.1, id="a drift of 10 points"),
        pytest.param({"swing": 0.05}, 0, 0.05, id="daily swings of 5 points"),
        pytest.param({"effect": 0.1}, 0.95, 1, id="a real step of 10 points"),
    ],
)
def test_before_and_after_names_a_step_and_not_a_drift(truth, least, most):
    winners = share_with_a_winner_after_a_switch(**truth)

    print(f"winners: {winners:.2%}")
    assert least <= winners <= most
