"""Values computed apart from this package; the notes in reference_values.json say how."""

import json
from dataclasses import astuple
from pathlib import Path

import pytest

from aftercall.stats import RATE, Labels, Scale, fairness, fixed_p, judge_accuracy, plan, sequential
from aftercall.stats.cells import pool
from aftercall.stats.sequential import difference
from tests.stats.builders import cell, compared

REFERENCE = json.loads(Path(__file__).with_name("reference_values.json").read_text())


@pytest.fixture(autouse=True)
def one_part(monkeypatch):
    """The values are for the mixture's first part alone. test_mixture.py checks the whole."""
    monkeypatch.setattr(sequential, "_MIXTURE", ((1, 25),))


def close_to(expected):
    tolerance = REFERENCE["tolerance"]
    return None if expected is None else pytest.approx(expected, rel=tolerance["relative"], abs=tolerance["absolute"])


def each(section):
    return pytest.mark.parametrize("case", REFERENCE[section], ids=lambda case: case.get("name"))


def assert_matches(result, expected):
    assert (result.gap, result.p_value) == close_to((expected["gap"], expected["p"]))
    assert astuple(result.interval) == close_to(expected["interval"])


@each("cases")
def test_comparison(case):
    expected = case["expected"]
    scale = RATE if case["kind"] == "rate" else Scale(*case["scale"])
    cells = [cell(arm.upper(), *case[arm].values()) for arm in "ab" if case[arm]["n"]]

    result = compared(cells, scale=scale, higher_is_better=case["better"] == "higher", rows=case["monitors"])

    assert result.verdict == expected["verdict"].upper()
    assert result.gap == close_to(expected["gap"])
    assert result.p_value == close_to(expected["anytime_p"])
    assert (result.interval and astuple(result.interval)) == close_to(expected["interval"])
    assert fixed_p(result) == close_to(expected["fixed_p"])
    if expected["log_e"] is not None:
        raw = difference(*(pool([one], scale) for one in cells), case["monitors"])
        assert (raw.log_evidence, raw.variance) == close_to((expected["log_e"], expected["variance"]))


@each("fairness_checks")
def test_fairness_check(case):
    expected, side_by_side = case["expected"], case["design"] == "side_by_side"
    places = [{"agent": f"agent-{i}"} if side_by_side else {"day": i} for i in range(len(case["cells"]))]
    strata = [
        tuple([cell(arm, *sums, **place)] if sums[0] else [] for arm, sums in zip("AB", pair, strict=True))
        for pair, place in zip(case["cells"], places, strict=True)
    ]
    cells = [one for a, b in strata for one in a + b]
    shared = [stratum for stratum in strata if all(stratum)]

    result, alike = compared(cells), fairness.like_for_like(cells, RATE, rows=1)

    check = alike.checks[0 if side_by_side else 1]
    assert_matches(result, expected["raw"])
    assert_matches(check.result, expected["check"])
    assert (result.withheld is not None and result.withheld.reason is check.reason) == expected["withheld"]
    assert alike.before_after != side_by_side
    assert fairness.overlap(shared, cells) == close_to(expected["overlap"])
    if side_by_side:
        assert [arm.count for arm in fairness.balance(shared, RATE)] == close_to(expected["effective_n"])
    else:
        assert fairness.daily_variance(cells, RATE) == close_to(expected["extra"])


@each("judge_correction")
def test_judge_accuracy(case):
    given, expected = case["input"], case["expected"]

    result = judge_accuracy(
        judged=given["judged"],
        judged_yes=given["flagged"],
        among_yes=Labels(given["n1"], given["x1"]),
        among_no=Labels(given["n0"], given["x0"]),
    )

    assert astuple(result.interval) == close_to(expected["interval"])
    for figure in ("rate", "sensitivity", "specificity", "kappa"):
        assert getattr(result, figure) == close_to(expected[figure])


@each("planner")
def test_plan(case):
    given = case["input"]

    result = plan(
        given["x"],
        baseline=given["mean"],
        scale=Scale(0, 1) if "var" in given else RATE,
        variance=given.get("var"),
        judged=(given.get("na", 0), given.get("nb", 0)),
        taking_calls=(given.get("a_live", True), True),
        rows=given.get("m", 1),
    )

    assert result.more_calls == case["expected_more_calls"]
