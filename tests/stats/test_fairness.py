import numpy as np
import pytest

from aftercall.stats import ExperimentVerdict, Scale, Withheld, WithheldReason, trend
from aftercall.stats.samples import Sample
from aftercall.stats.wording import BEFORE_AFTER, COMPARES_AGENTS
from tests.stats.builders import cell, compared


def test_simpsons_paradox_is_withheld():
    """New has fewer problems with each agent, and more overall, because it took most of the hard calls."""
    result = compared(
        [
            cell("A", 1800, 270, agent="easy"),
            cell("B", 200, 10, agent="easy"),
            cell("A", 200, 110, agent="hard"),
            cell("B", 1800, 810, agent="hard"),
        ]
    )

    assert result.p_value < 0.001
    assert result.verdict is ExperimentVerdict.WINNER_WITHHELD
    assert result.withheld == Withheld(WithheldReason.CALL_MIX, pytest.approx(-0.1))
    assert result.summary == (
        "Winner withheld: the arms had different agents, judges or days "
        "(gap +22.0 points overall, -10.0 points like for like)"
    )


@pytest.mark.parametrize(
    ("mild", "harsh", "b_from"),
    [
        pytest.param({"judge": "lenient"}, {"judge": "strict"}, (8, 18), id="a stricter judge, used mostly on B"),
        pytest.param({"day": 0}, {"day": 1}, (8, 18), id="a ramp-up while the rate drifts"),
        pytest.param({"agent": "easy"}, {"agent": "hard"}, (19, 23), id="agents, with the arms at different hours"),
    ],
)
def test_a_gap_made_by_the_mix_of_calls_is_withheld(mild, harsh, b_from):
    a = [cell("A", 800, 80, **mild), cell("A", 200, 60, **harsh)]
    b = [cell("B", 200, 20, hours=b_from, **mild), cell("B", 800, 240, hours=b_from, **harsh)]

    assert compared(a + b).withheld == Withheld(WithheldReason.CALL_MIX, pytest.approx(0))


def test_a_checked_gap_is_in_the_units_of_the_score():
    def scored(arm, calls, score, agent):
        return cell(arm, calls, calls * score, calls * score**2, agent=agent)

    cells = [scored("A", 900, 4, "easy"), scored("B", 100, 5, "easy")]
    cells += [scored("A", 100, 1, "hard"), scored("B", 900, 2, "hard")]

    result = compared(cells, scale=Scale(1, 5), higher_is_better=True)

    assert (result.gap, result.withheld.checked_gap) == pytest.approx((-1.4, 1))


def test_rewording_a_goal_cannot_make_a_winner():
    result = compared([cell("A", 500, 150, judge="first wording"), cell("B", 500, 50, judge="second wording")])

    assert result.withheld == Withheld(WithheldReason.NO_SHARED_JUDGE, None)
    assert result.summary == "Winner withheld: the arms were judged differently (gap -20.0 points overall)"
    assert "Judge both arms again" in result.explanation


def test_a_gap_no_larger_than_the_daily_swings_is_withheld():
    before = [cell("A", 200, flagged, day=day) for day, flagged in enumerate((70, 30, 62, 38))]
    after = [cell("B", 200, flagged, day=day) for day, flagged in enumerate((50, 14, 44, 20), start=4)]

    assert compared(before + after).withheld == Withheld(WithheldReason.DAILY_SWINGS, pytest.approx(-0.09))


def test_failures_that_could_erase_the_lead_withhold_it():
    result = compared([cell("A", 1000, 200), cell("B", 920, 110)], failed=(0, 80))

    assert result.withheld == Withheld(WithheldReason.JUDGE_FAILURES, pytest.approx(-0.01))


def test_failures_count_against_the_leader_when_higher_is_better():
    result = compared([cell("A", 920, 810), cell("B", 1000, 800)], higher_is_better=True, failed=(80, 0))

    assert result.withheld == Withheld(WithheldReason.JUDGE_FAILURES, pytest.approx(-0.01))


@pytest.mark.parametrize("failed", [(80, 80), (0, 10)], ids=["even", "too few to matter"])
def test_other_failures_leave_the_winner(failed):
    assert compared([cell("A", 1000, 200), cell("B", 1000, 110)], failed=failed).verdict is ExperimentVerdict.B_WINS


def test_a_fair_winner_has_no_caveat():
    assert compared([cell("A", 500, 150), cell("B", 500, 50)]).caveats == ()


def one_after_the_other(before, after, arms="AB"):
    """Each number is the flagged calls of one day's 200."""
    return [cell(arms[day >= len(before)], 200, flagged, day=day) for day, flagged in enumerate([*before, *after])]


@pytest.mark.parametrize(
    ("arms", "verdict", "later"), [("AB", ExperimentVerdict.B_WINS, "New"), ("BA", ExperimentVerdict.A_WINS, "Old")]
)
def test_a_step_is_worded_as_a_change_over_time(arms, verdict, later):
    result = compared(one_after_the_other([60] * 5, [20] * 5, arms))

    assert (result.verdict, result.since_change, result.caveats) == (verdict, "LOWER", (BEFORE_AFTER,))
    assert result.summary == f"20.0 points lower since the change to {later} (p < 0.001)"


@pytest.mark.parametrize(
    "cells",
    [
        pytest.param(one_after_the_other([60] * 4, [20] * 30), id="four days before"),
        pytest.param(one_after_the_other([60] * 30, [20] * 4), id="four days after"),
        pytest.param([cell("A", 500, 150, hours=(8, 12)), cell("B", 500, 50, hours=(13, 18))], id="a midday switch"),
    ],
)
def test_before_and_after_needs_five_days_on_each_side(cells):
    assert compared(cells).withheld == Withheld(WithheldReason.TOO_FEW_DAYS, None)


def test_a_steady_drift_is_no_winner():
    result = compared(one_after_the_other(range(20, 60, 3), range(62, 102, 3)))

    assert (result.withheld, result.since_change) == (Withheld(WithheldReason.TREND, pytest.approx(0)), None)


def test_the_step_is_the_arms_coefficient_in_a_weighted_regression():
    random = np.random.default_rng(1)
    days, arm = np.array([0, 1, 2, 5, 6, 9, 9, 10, 14, 15, 16]), np.repeat([0, 1], [6, 5])
    calls, means = random.integers(50, 500, 11), random.uniform(0.1, 0.9, 11)
    design = np.c_[np.ones(11), arm, days] * np.sqrt(calls)[:, None]
    fit, (residual,), *_ = np.linalg.lstsq(design, means * np.sqrt(calls))
    samples = [(day, Sample.of(count, mean)) for day, count, mean in zip(days, calls, means, strict=True)]

    step = trend.step(samples[:6], samples[6:])

    assert (step.gap, step.variance) == pytest.approx((fit[1], residual / 8 * np.linalg.inv(design.T @ design)[1, 1]))


def test_arms_with_no_agent_in_common_win_only_if_they_share_calls():
    cells = [cell("A", 250, 75, agent="one"), cell("A", 250, 75, agent="two"), cell("B", 500, 50, agent="three")]

    by_default, stated = compared(cells), compared(cells, agents_share_calls=True)

    assert by_default.withheld == Withheld(WithheldReason.DIFFERENT_AGENTS, None)
    assert (stated.verdict, stated.caveats) == (ExperimentVerdict.B_WINS, (COMPARES_AGENTS,))


@pytest.mark.parametrize(
    ("unjudged", "caveats"),
    [
        ((45, 45), ()),
        ((0, 20), ()),
        ((0, 30), ("Coverage is uneven: 100.0% for Old and 85.7% for New.",)),
        ((45, 60), ("Only 180 of the 240 eligible calls of New have been judged; the rest may differ.",)),
    ],
)
def test_coverage_warns_and_never_withholds(unjudged, caveats):
    result = compared([cell("A", 180, 90), cell("B", 180, 18)], unjudged=unjudged)

    assert (result.verdict, result.caveats) == (ExperimentVerdict.B_WINS, caveats)


def test_an_arm_that_makes_its_hard_calls_not_apply_is_no_winner():
    result = compared([cell("A", 400, 200), cell("B", 250, 200)], higher_is_better=True, skipped=(100, 250))

    assert (result.withheld.reason, result.withheld.checked_gap) == (WithheldReason.CONDITION_SHARE, pytest.approx(0))


@pytest.mark.parametrize("skipped", [(100, 100), (100, 160)])
def test_a_lead_that_the_condition_cannot_explain_stands(skipped):
    result = compared([cell("A", 400, 120), cell("B", 400, 360)], higher_is_better=True, skipped=skipped)

    assert result.verdict == "B_WINS"
