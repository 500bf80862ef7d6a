"""Seeded simulations of the whole comparison. The benchmark runs the same ones for longer."""

import pytest

from benchmarks.version_check import DESIGNS, share_failed, simulate, stated_drop

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", DESIGNS)
def test_an_equal_candidate_fails_at_most_one_time_in_twenty(name):
    assert share_failed(simulate(DESIGNS[name], drop=0, runs=60 if DESIGNS[name].rows > 1 else 200)) <= 0.05


@pytest.mark.parametrize("name", ["40 scenarios, once each", "40 calls, not paired", "40 scenarios, a score"])
def test_the_smallest_drop_is_caught_about_four_times_in_five(name):
    drop = stated_drop(simulate(DESIGNS[name], drop=0, runs=50))

    assert 0.7 <= share_failed(simulate(DESIGNS[name], drop, runs=200)) <= 0.93
