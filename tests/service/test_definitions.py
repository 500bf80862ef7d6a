"""What happens to an experiment when its monitors, its goals or the judge change."""

import pytest

from tests.support.api import add_experiment, add_monitor, await_empty_queue, ids, look_up, mutate
from tests.support.clickhouse import query
from tests.support.samples import report
from tests.support.waiting import until

pytestmark = pytest.mark.slow

ARM = "{ eligible judged value sessions(outcome: BAD) { nodes { id } } }"
ROW = f"verdict pValue gap monitor {{ revision scaleMax }} armA {ARM} armB {ARM}"


def calls(agent, **more):
    """Only v2 says YES. The arms run side by side."""
    for n in range(40):
        version, says = ("v2", "YES SCORE5") if n % 2 else ("v1", "SCORE2")
        yield report(f"{agent}/{n}", says, agent=agent, version=version, started_ago=100 + n, **more)


@pytest.fixture
def monitor(server, agent):
    id = add_monitor(server, agent, "SCORE")
    server.send(*calls(agent))
    server.await_summary(agent, sessionsTotal=40)
    return id


@pytest.fixture
def experiment(server, agent, monitor):
    return add_experiment(server, agent, monitorIds=[monitor], goalNames=["refund"])


def rows(server, id, fields=ROW):
    return look_up(server, "experiment", id, f"results {{ {fields} }}")["results"]


def notes(server, id):
    return [row["definitionChange"] for row in rows(server, id, "definitionChange")]


def next_run(server, id):
    return look_up(server, "experiment", id, "coverage { nextRunCalls }")["coverage"]["nextRunCalls"]


def reword_and_judge_again(server, agent, monitor):
    mutate(server, "monitorUpdate", id=monitor, input={"scaleMax": 10})
    mutate(server, "monitorEvaluateMissing", id=monitor)
    await_empty_queue(server)
    mutate(
        server, "callsRejudge", scope={"agentId": agent, "goalName": "refund"}, options={"description": "YES, always"}
    )
    await_empty_queue(server)


def test_a_concluded_result_stands(server, agent, monitor, experiment):
    mutate(server, "experimentConclude", id=experiment)
    before = rows(server, experiment)
    assert ([row["verdict"] for row in before], notes(server, experiment)) == (["B_WINS"] * 2, [None] * 2)

    reword_and_judge_again(server, agent, monitor)
    server.send(*calls(agent, close_reason="resent"))
    until(lambda: all(look_up(server, "session", f"{agent}/{n}", "closeReason")["closeReason"] for n in (0, 39)))
    mutate(server, "monitorUpdate", id=monitor, input={"agentIds": ["another"]})

    assert rows(server, experiment) == before
    assert len(ids(before[0]["armA"]["sessions"])) == 20
    assert all(note.endswith("keeps the earlier definition.") for note in notes(server, experiment))
    mutate(server, "experimentReopen", id=experiment)
    score, goal = rows(server, experiment)
    assert (score["monitor"], score["armA"]["eligible"]) == ({"revision": 2, "scaleMax": 10}, 0)
    assert goal["armA"]["judged"] == 20


def test_a_running_row_says_what_changed(server, agent, monitor, experiment):
    reword_and_judge_again(server, agent, monitor)

    assert notes(server, experiment) == [
        "“score” changed from revision 1 to 2 during the experiment. This row follows the new definition.",
        "“refund” was reworded during the experiment. This row follows the new definition.",
    ]
    concluded = mutate(server, "experimentConclude", "experiment { changes { description } }", id=experiment)
    assert concluded["changes"][0] == {"description": "“score” changed from revision 1 to 2."}


@pytest.mark.parametrize("mutation", ["monitorDisable", "monitorArchive", "monitorUpdate"])
def test_nothing_is_paid_for_a_row_that_can_get_no_verdicts(server, mutation):
    server.send(*calls(mutation, goals=()))
    server.await_summary(mutation, sessionCount=40)
    monitor = add_monitor(server, mutation)
    id = add_experiment(server, mutation, monitorIds=[monitor])
    mutate(server, "experimentConclude", id=id)
    assert next_run(server, id) == 40

    mutate(server, mutation, id=monitor, **{"input": {"instructions": "Other."}} if mutation == "monitorUpdate" else {})

    assert next_run(server, id) == 0


def test_a_new_judge_prompt_cannot_make_a_winner(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(*calls("support"))
    server.await_summary(sessionsTotal=40)
    id = add_experiment(server, "support", goalNames=["refund"])
    assert rows(server, id)[0]["verdict"] == "B_WINS"

    # As if aftercall had been upgraded between the two arms' verdicts.
    upgraded = "arrayMap(v -> (v.1, v.2, v.3, v.4, v.5, v.6, v.7, v.8, v.9 + 1, v.10, v.11), verdicts)"
    query(
        clickhouse_url,
        f"ALTER TABLE sessions UPDATE verdicts = {upgraded} WHERE prompt_version = 'v2' SETTINGS mutations_sync = 1",
    )

    assert rows(server, id, "withheld { reason }") == [{"withheld": {"reason": "NO_SHARED_JUDGE"}}]
