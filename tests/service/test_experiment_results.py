"""From judged calls to a verdict, through the API."""

from datetime import UTC, datetime, timedelta

import pytest

from aftercall.stats.wording import BEFORE_AFTER
from tests.support.api import (
    add_experiment,
    add_monitor,
    await_assembly,
    await_empty_queue,
    errors,
    experiment_input,
    ids,
    look_up,
    mutate,
    version_ids,
)
from tests.support.samples import report

START = datetime(2026, 3, 1, tzinfo=UTC)
WINDOW = {"startsAt": START.isoformat()}
ARM = "{ eligible judged value coverage unjudgeable }"
ROW = (
    f"name kind verdict summary explanation caveats sinceChange gap pValue withheld {{ reason }} armA {ARM} armB {ARM}"
)


def arm(agent, version, calls, yes, says="", day=0, **more):
    """The calls, and those that say YES, are spread evenly over one day."""
    return [
        report(
            f"{agent}/{version}/{day}/{n}",
            f"{says} {'YES' * ((n + 1) * yes // calls > n * yes // calls)}",
            agent=agent,
            version=version,
            started_at=(START + timedelta(days=day + n / calls)).isoformat(),
            **more,
        )
        for n in range(calls)
    ]


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    server = serve_for_module(judge=module_judge)
    server.monitors = [add_monitor(server, "clear", kind) for kind in ("FLAG", "SCORE")]
    server.send(
        *(call for day in (0, 1) for call in arm("clear", "v1", 20, 2, "SCORE4", day)),
        *(call for day in (0, 1) for call in arm("clear", "v2", 20, 18, "SCORE2", day)),
        *arm("clear", "v2", 10, 0, day=2, messages=[]),
        *arm("small", "v1", 20, 0) + arm("small", "v2", 19, 19),
        # Within each agent the arms are equal, but B got the easy agent's calls.
        *arm("easy", "v1", 20, 18) + arm("easy", "v2", 100, 90),
        *arm("hard", "v1", 100, 10) + arm("hard", "v2", 20, 2),
        *arm("reworded", "v1", 30, 3) + arm("reworded", "v2", 30, 27, tags=["goal:refund:A refund is mentioned"]),
        *(call for day in range(5) for call in arm("later", "v1", 10, 1, day=day)),
        *(call for day in range(5, 10) for call in arm("later", "v2", 10, 9, day=day)),
    )
    await_assembly(server)
    await_empty_queue(server)
    return server


@pytest.fixture(scope="module")
def clear(server):
    return add_experiment(server, "clear", monitorIds=server.monitors, goalNames=["refund"], **WINDOW)


def rows(server, id, fields=ROW):
    return look_up(server, "experiment", id, f"results {{ {fields} }}")["results"]


def goal_row(server, *agents):
    return rows(server, add_experiment(server, *agents, goalNames=["refund"], **WINDOW))[0]


def test_each_kind_of_row_knows_which_way_is_better(server, clear):
    flag, score, goal = rows(server, clear)

    assert [(row["kind"], row["verdict"], row["gap"]) for row in (flag, score, goal)] == [
        ("FLAG", "A_WINS", pytest.approx(0.8)),
        ("SCORE", "A_WINS", pytest.approx(-2)),
        ("GOAL", "B_WINS", pytest.approx(0.8)),
    ]
    assert goal["armB"] == {"eligible": 50, "judged": 40, "value": 0.9, "coverage": 0.8, "unjudgeable": 10}
    assert all(row["summary"] and row["explanation"] for row in (flag, score, goal))
    coverage = look_up(server, "experiment", clear, "coverage { weakest unjudgedCalls unjudgeableCalls nextRunCalls }")
    assert coverage["coverage"] == {"weakest": 0.8, "unjudgedCalls": 10, "unjudgeableCalls": 10, "nextRunCalls": 0}


def test_every_row_counts_against_the_p_value(server, clear):
    assert rows(server, clear)[2]["pValue"] == pytest.approx(3 * goal_row(server, "clear")["pValue"], abs=0)


def test_under_20_judged_calls_there_is_no_verdict(server):
    row = goal_row(server, "small")

    assert (row["summary"], row["pValue"], row["gap"]) == ("Needs 20 judged calls on each side", None, 1)


def test_equal_arms_show_no_clear_difference(server):
    assert goal_row(server, "easy")["summary"] == "No clear difference"


def test_simpsons_paradox_is_withheld(server):
    row = goal_row(server, "easy", "hard")

    assert (row["verdict"], row["withheld"]) == ("WINNER_WITHHELD", {"reason": "CALL_MIX"})
    assert row["pValue"] < 0.001


def test_rewording_a_goal_cannot_make_a_winner(server):
    assert goal_row(server, "reworded")["withheld"] == {"reason": "NO_SHARED_JUDGE"}


def test_a_winner_from_before_and_after_carries_a_caveat(server):
    row = goal_row(server, "later")

    assert (row["verdict"], row["sinceChange"], row["caveats"]) == ("B_WINS", "HIGHER", [BEFORE_AFTER])


def test_different_agents_win_only_once_the_user_says_that_they_share_calls(server):
    arms = ([version_ids(server, agent)["v2"]] for agent in ("hard", "easy"))
    id = mutate(
        server, "experimentCreate", "experiment { id }", input=experiment_input(*arms, goalNames=["refund"], **WINDOW)
    )["id"]
    assert rows(server, id)[0]["withheld"] == {"reason": "DIFFERENT_AGENTS"}

    changed = mutate(
        server, "experimentUpdate", "experiment { changes { description } }", id=id, input={"agentsShareCalls": True}
    )

    assert rows(server, id)[0]["verdict"] == "B_WINS"
    assert changed["changes"] == [{"description": "Stated that calls are split between the arms' agents at random."}]


def test_a_call_outside_a_monitors_agents_is_not_eligible(server):
    id = add_experiment(server, "clear", "small", monitorIds=server.monitors[:1], goalNames=["refund"], **WINDOW)

    assert [row["armA"]["eligible"] for row in rows(server, id)] == [40, 60]


def test_the_trend_and_the_calls_behind_a_cell_agree_with_it(server, clear):
    fields = """armB { days { day eligible value } unjudged: sessions(outcome: UNJUDGED) { nodes { id } }
      bad: sessions(outcome: BAD) { nodes { id } }
      oneDay: sessions(outcome: BAD, day: "2026-03-02") { nodes { id } } }"""

    flag, score, goal = (row["armB"] for row in rows(server, clear, fields))

    days = [tuple(day.values()) for day in goal["days"]]
    assert days == [("2026-03-01", 20, 0.9), ("2026-03-02", 20, 0.9), ("2026-03-03", 10, None)]
    assert [len(ids(cell["bad"])) for cell in (flag, score, goal)] == [36, 40, 4]
    assert ids(goal["oneDay"]) == ["clear/v2/1/10", "clear/v2/1/0"]
    assert len(ids(goal["unjudged"])) == 10


def test_an_arm_lists_the_calls_behind_a_row_as_the_row_does(server, clear):
    listed = "sessions(outcome: BAD) { nodes { id } }"
    query = """query($id: ID!, $row: ID) { experiment(id: $id) {
      armB { sessions(row: $row, outcome: BAD) { nodes { id } } } } }"""

    for row in rows(server, clear, f"key armB {{ {listed} }}"):
        assert server.gql(query, id=clear, row=row["key"])["armB"] == row["armB"]
    assert errors(server, query, id=clear, row="goal:unknown") == ["There is no such row."]


def test_the_planner_asks_for_more_calls_for_a_smaller_gap(server, clear):
    fields = "wide: plan(gap: 0.2) { moreCalls } narrow: plan(gap: 0.05) { moreCalls } fixedPValue interval { low }"

    flag = rows(server, clear, fields)[0]

    assert 0 < flag["wide"]["moreCalls"] < flag["narrow"]["moreCalls"]
    assert flag["fixedPValue"] < 0.001 < flag["interval"]["low"]
    (message, *_) = errors(server, f'{{ experiment(id: "{clear}") {{ results {{ plan(gap: 0) {{ summary }} }} }} }}')
    assert "must be over 0" in message


def test_a_version_shows_its_goal_completion(server):
    agent = look_up(server, "agent", "clear", "promptVersions { nodes { label metTotal completionRate } }")

    assert sorted(tuple(node.values()) for node in agent["promptVersions"]["nodes"]) == [
        ("v1", 4, 0.1),
        ("v2", 36, 0.9),
    ]
