import pytest

from aftercall.schema.errors import Invalid
from aftercall.stats import Scale, plan


@pytest.mark.parametrize(
    ("gap", "state", "summary"),
    [
        (0.1, {}, "About 590 more calls per arm"),
        (0.03, {}, "About 6,700 more calls per arm"),
        (0.001, {}, "A gap this small needs over 1,000,000 more calls per arm"),
        (0.1, {"judged": (900, 900)}, "There are already enough calls to show a gap of this size"),
        (0.4, {"judged": (900, 0), "taking_calls": (False, True)}, "more calls in the arm that is still running"),
        (0.05, {"judged": (100, 0), "taking_calls": (False, True)}, "too small to show a gap of this size"),
    ],
)
def test_summary(gap, state, summary):
    assert plan(gap, baseline=0.2, **state).summary.endswith(summary)


def test_a_score_is_planned_in_its_own_units():
    on_unit_scale = plan(0.05, baseline=0.6, variance=0.0625, scale=Scale(0, 1))

    assert plan(0.2, baseline=3.4, variance=1, scale=Scale(1, 5)) == on_unit_scale


def test_a_score_of_unknown_spread_is_planned_for_the_widest():
    assert plan(0.4, baseline=1.8, scale=Scale(1, 5)) == plan(0.1, baseline=0.2)


@pytest.mark.parametrize(
    ("gap", "baseline", "field"),
    [(0, 0.2, "gap"), (0.51, 0.2, "gap"), (float("nan"), 0.2, "gap"), (0.1, 2, "baseline")],
)
def test_a_mistake_names_its_field(gap, baseline, field):
    with pytest.raises(Invalid) as raised:
        plan(gap, baseline=baseline)

    assert raised.value.field == (field,)
