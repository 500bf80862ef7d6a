from aftercall.stats import Scale
from tests.stats.builders import cell, compared


def test_too_few_calls():
    result = compared([cell("A", 1200, 300), cell("B", 19, 0)])

    assert result.summary == "Needs 20 judged calls on each side"
    assert result.explanation == "Too few calls have been judged to compare: 1,200 for Old and 19 for New."


def test_an_arm_with_no_calls_is_unknown_not_zero():
    result = compared([cell("A", 40, 10)], unjudged=(10, 0))

    assert (result.a.judged, result.a.value, result.a.coverage) == (40, 0.25, 0.8)
    assert (result.b.value, result.b.coverage, result.gap, result.caveats) == (None, None, None, ())


def test_no_clear_difference_gives_the_range():
    result = compared([cell("A", 400, 120), cell("B", 400, 83)])

    assert result.summary == "No clear difference"
    assert result.explanation == (
        "The rate is 30.0% for Old and 20.8% for New. Chance could explain that, but the arms may still differ: "
        "New could be anywhere from 18.7 points lower than Old to 0.2 points higher."
    )


def test_a_winning_rate():
    result = compared([cell("A", 500, 150), cell("B", 500, 100)])

    assert result.summary == "New is ahead by 10.0 points (p = 0.009)"
    assert result.explanation == (
        "The rate is 30.0% for Old and 20.0% for New, and lower is better. Chance is unlikely to explain that: "
        "the true lead of New is probably between 1.5 points and 18.5 points."
    )


def test_a_winning_score():
    result = compared([cell("A", 200, 756, 3048), cell("B", 200, 650, 2310)], scale=Scale(1, 5), higher_is_better=True)

    assert result.summary == "Old is ahead by 0.53 (p < 0.001)"
    assert result.explanation.startswith("The mean score is 3.78 for Old and 3.25 for New, and higher is better.")


def test_a_winners_p_value_never_reads_as_the_threshold():
    results = (compared([cell("A", calls, 120), cell("B", calls, 82)]) for calls in range(400, 500))
    narrow = next(result for result in results if 0.0495 < result.p_value < 0.05)

    assert narrow.summary.endswith("(p < 0.05)")


def test_an_exact_half_rounds_up_as_in_the_dashboard():
    assert compared([cell("A", 80, 23), cell("B", 80, 25)]).explanation.startswith(
        "The rate is 28.8% for Old and 31.3%"
    )
