"""The p-value is exact: it agrees with scipy's tests, and with counting every choice."""

from itertools import combinations, product
from random import Random

import pytest
from scipy import stats

from aftercall.stats.shipping import Group, look
from aftercall.stats.shipping.permutation import p_worse


def rates(met, calls):
    return [1.0] * met + [0.0] * (calls - met)


def pairs(lost, won, tied=0):
    return [Group([1.0], [0.0])] * lost + [Group([0.0], [1.0])] * won + [Group([1.0], [1.0])] * tied


@pytest.mark.parametrize(("a", "b"), [((32, 40), (12, 40)), ((9, 10), (150, 300)), ((4000, 5000), (3900, 5000))])
def test_one_group_of_rates_is_fishers_test(a, b):
    table = [[met, calls - met] for met, calls in (b, a)]

    assert p_worse([Group(rates(*a), rates(*b))]) == pytest.approx(stats.fisher_exact(table, "less").pvalue)


@pytest.mark.parametrize(("lost", "won"), [(5, 0), (9, 2), (2, 9), (1100, 1000)])
def test_pairs_of_rates_are_mcnemars_exact_test(lost, won):
    assert p_worse(pairs(lost, won, tied=30)) == pytest.approx(stats.binom.cdf(won, lost + won, 0.5))


@pytest.mark.parametrize("seed", range(40))
def test_scores_in_uneven_groups_agree_with_counting_every_choice(seed):
    random = Random(seed)
    steps = random.choice([1, 4, 9, 20])
    sides = [[[random.randint(0, steps) for _ in range(random.randint(1, 3))] for _ in "ab"] for _ in range(3)]
    totals = [sum(choice) for choice in product(*(map(sum, combinations(a + b, len(b))) for a, b in sides))]
    observed = sum(sum(b) for _, b in sides)

    found = p_worse([Group(*([step / steps for step in side] for side in group)) for group in sides])

    assert found == pytest.approx(sum(total <= observed for total in totals) / len(totals))


def test_many_scores_in_one_group_give_about_the_t_tests_answer_in_any_order():
    random = Random(1)
    a, b = ([random.betavariate(shape, 2) for _ in range(600)] for shape in (4.2, 4))

    assert p_worse([Group(a, b)]) == pytest.approx(stats.ttest_ind(b, a, alternative="less").pvalue, abs=0.02)
    assert p_worse([Group(a, b)]) == p_worse([Group(a[::-1], sorted(b))])


def test_rows_share_the_five_percent_unless_they_cannot_vary():
    lost_five, steady, noisy = pairs(5, 0, 35), pairs(0, 0, 40), pairs(1, 1, 38)

    assert look([lost_five, steady, steady])[0].is_worse
    assert look([lost_five, noisy])[0].p == pytest.approx(2 / 32)


def test_exactly_one_in_twenty_is_worse():
    assert look([[Group(rates(3, 3), rates(0, 3))]])[0].is_worse


def test_too_few_calls_could_catch_no_drop():
    assert [look([pairs(0, 0, count)])[0].smallest_drop is None for count in (4, 5)] == [True, False]
