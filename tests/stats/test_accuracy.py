from dataclasses import astuple

import pytest
from scipy.stats import binomtest

from aftercall.stats import Interval, Labels, judge_accuracy, wilson


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (10, 10), (1, 1), (34, 50), (3, 100_000)])
def test_wilson_agrees_with_scipy(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")

    assert astuple(wilson(successes, trials)) == pytest.approx(tuple(expected))


def test_no_trials_rule_nothing_out():
    assert wilson(0, 0) == Interval(0, 1)


@pytest.mark.parametrize(("among_yes", "among_no"), [(9, 50), (50, 9)])
def test_it_takes_ten_labels_of_each_kind(among_yes, among_no):
    labels = {"among_yes": Labels(among_yes, 5), "among_no": Labels(among_no, 1)}

    assert judge_accuracy(judged=1000, judged_yes=200, **labels) is None


def test_a_figure_with_no_denominator_is_unknown():
    never = judge_accuracy(judged=1000, judged_yes=300, among_yes=Labels(10, 0), among_no=Labels(10, 0))
    always = judge_accuracy(judged=1000, judged_yes=300, among_yes=Labels(10, 10), among_no=Labels(10, 10))

    assert (never.sensitivity, never.specificity) == (None, pytest.approx(0.7))
    assert (always.sensitivity, always.specificity) == (pytest.approx(0.3), None)
