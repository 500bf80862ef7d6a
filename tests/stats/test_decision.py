import pytest

from aftercall.stats import NamedRow, Scale, decide
from tests.stats.builders import cell, compared

# Flagged calls, so fewer is better.
ROWS = {
    "better": [cell("A", 500, 150), cell("B", 500, 50)],
    "worse": [cell("A", 500, 50), cell("B", 500, 150)],
    "level": [cell("A", 500, 100), cell("B", 500, 100)],
    "few": [cell("A", 500, 100), cell("B", 5, 5)],
    "unfairly better": [cell("A", 500, 150), cell("B", 500, 50, judge="other")],
    "unfairly worse": [cell("A", 500, 50), cell("B", 500, 150, judge="other")],
}


def row(name):
    return NamedRow(name, compared(ROWS[name]))


@pytest.mark.parametrize(
    ("primary", "guards", "decision"),
    [
        ("better", [], "ADOPT_B"),
        ("better", ["level", "better", "unfairly better"], "ADOPT_B"),
        ("better", ["level", "worse"], "TRADE_OFF"),
        ("better", ["few"], "WAIT"),
        ("better", ["unfairly worse"], "WAIT"),
        ("worse", ["better"], "KEEP_A"),
        ("level", ["worse"], "KEEP_A"),
        ("level", ["better"], "WAIT"),
        ("few", [], "WAIT"),
        ("unfairly better", [], "WAIT"),
    ],
)
def test_decision(primary, guards, decision):
    assert decide(row(primary), [*map(row, guards)], None).decision == decision


def test_a_trade_off_names_the_gain_and_the_harm():
    summary = decide(row("better"), [row("level"), row("worse")], None).summary

    assert summary == "A trade-off: New is ahead by 20.0 points on “better”, but New is worse on “worse”."


def test_the_worst_loss_is_the_bad_end_of_the_interval():
    cells = [cell("A", 200, 756, 3048), cell("B", 200, 740, 2950)]
    higher, lower = (compared(cells, scale=Scale(1, 5), higher_is_better=better) for better in (True, False))

    assert (higher.worst_loss, lower.worst_loss) == (-higher.interval.low, lower.interval.high)
    assert (row("better").comparison.worst_loss, row("few").comparison.worst_loss) == (0, None)
