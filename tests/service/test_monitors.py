"""Monitors through the API, from creation to archive."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import add_monitor, attempt, await_run, ids, look_up, mistake, mutate, unique
from tests.support.samples import report

COUNTS = "sessionCount judgedCount affectedCount affectedRate meanScore"
SAID_YES = {"kind": "PHRASE_SAID", "phrases": ["yes"]}


@pytest.fixture(scope="module")
def judge(module_judge):
    return module_judge


@pytest.fixture(scope="module")
def server(serve_for_module, judge):
    return serve_for_module(judge=judge)


@pytest.fixture
def agent():
    return unique("agent")


def values(call):
    return {verdict["monitorId"]: verdict["value"] for verdict in call["monitorVerdicts"]}


def counts(server, monitor):
    return tuple(look_up(server, "monitor", monitor, f"summary {{ {COUNTS} }}")["summary"].values())


def listed(server, monitor, outcome):
    return ids(look_up(server, "monitor", monitor, f"sessions(outcome: {outcome}) {{ nodes {{ id }} }}")["sessions"])


def update(server, monitor, **changes):
    return mutate(server, "monitorUpdate", "monitor { revision }", id=monitor, input=changes)["revision"]


def test_each_kind_is_answered_in_the_goals_one_request_and_summed_over_all_calls(server, judge, agent):
    server.send(report("before", "YES", agent=agent, started_at="2026-03-01T10:00:00Z"))
    server.await_session("before")
    flag, score = add_monitor(server, agent), add_monitor(server, agent, "SCORE")
    rule, _elsewhere = add_monitor(server, agent, "RULE", rule=SAID_YES), add_monitor(server, unique())

    server.send(
        report("bad", "YES SCORE2", agent=agent, started_at="2026-03-02T10:00:00Z"),
        report("good", "SCORE5", agent=agent, goals=(), started_at="2026-03-02T11:00:00Z"),
        report("silent", agent=agent, messages=[], started_at="2026-03-02T12:00:00Z"),
    )

    assert values(server.await_session("bad")) == {flag: 1, score: 2, rule: 1}
    assert values(server.await_session("good")) == {flag: 0, score: 5, rule: 0}
    assert [len(request.keys) for request in judge.requests if request.call == "bad"] == [3]
    assert counts(server, flag) == counts(server, rule) == (4, 2, 1, 0.25, None)
    assert counts(server, score) == (4, 2, None, None, 3.5)
    days = look_up(server, "monitor", flag, "summary { days { day affectedRate } }")["summary"]["days"]
    assert days == [{"day": "2026-03-01", "affectedRate": None}, {"day": "2026-03-02", "affectedRate": 1 / 3}]
    for monitor in (flag, score, rule):
        found = [listed(server, monitor, outcome) for outcome in ("BAD", "GOOD", "UNJUDGED")]
        assert found == [["bad"], ["good"], ["silent", "before"]]


def test_a_call_keeps_the_monitors_that_were_enabled_when_it_first_ended(server, agent):
    kept, disabled = add_monitor(server, agent), add_monitor(server, agent)
    mutate(server, "monitorDisable", id=disabled)
    server.send(report(agent, agent=agent))
    server.await_session(agent)
    mutate(server, "monitorArchive", id=kept)
    mutate(server, "monitorEnable", id=disabled)

    server.send(report(agent, "YES, a longer one", agent=agent, started_ago=40), report("later", agent=agent))

    server.await_summary(agent, metTotal=1, sessionsTotal=2)
    assert (values(server.session(agent)), values(server.session("later"))) == ({kept: 1}, {disabled: 0})
    assert kept not in ids(server.gql("{ monitors(first: 100) { nodes { id } } }"))
    assert kept in ids(server.gql("{ monitors(archived: true) { nodes { id } } }"))


def test_changing_the_question_makes_a_revision_and_older_verdicts_are_missing(server, judge, agent):
    monitor = add_monitor(server, agent, "SCORE")
    server.send(report(agent, "SCORE3", agent=agent))
    server.await_session(agent)

    assert update(server, monitor, name="Renamed", scaleMin=1, agentIds=[agent, "another"]) == 1
    assert counts(server, monitor) == (1, 1, None, None, 3)
    assert update(server, monitor, instructions="How warm was the agent?") == 2
    assert counts(server, monitor) == (1, 0, None, None, None)

    await_run(server, mutate(server, "monitorEvaluateMissing", "run { id }", id=monitor)["id"])

    assert counts(server, monitor) == (1, 1, None, None, 3)
    assert [verdict["revision"] for verdict in server.session(agent)["monitorVerdicts"]] == [2]
    assert (judge.requests[-1].keys, "How warm" in judge.requests[-1].text) == (["score_1"], True)
    stored = look_up(server, "monitor", monitor, "name scaleMax revisions { instructions }")
    assert (stored["name"], stored["scaleMax"], len(stored["revisions"])) == ("Renamed", 5, 2)


def test_edits_made_at_once_each_get_a_revision(server, agent):
    monitor = add_monitor(server, agent)

    with ThreadPoolExecutor(6) as editors:
        revisions = editors.map(lambda n: update(server, monitor, instructions=f"Wording {n}"), range(6))

    assert sorted(revisions) == [2, 3, 4, 5, 6, 7]


def test_a_monitor_can_be_widened_to_every_agent(server, agent):
    monitor = add_monitor(server, agent, "RULE", rule=SAID_YES)
    mutate(server, "monitorDisable", id=monitor)

    widened = mutate(server, "monitorUpdate", "monitor { agentIds revision }", id=monitor, input={"agentIds": None})

    assert widened == {"agentIds": None, "revision": 1}


def test_trying_a_check_saves_nothing(server, agent):
    server.send(report(agent, "YES SCORE9", agent=agent, goals=()), report(f"{agent}/silent", messages=[]))
    server.await_session(agent, "NOTHING_TO_JUDGE")
    flag = {"kind": "FLAG", "instructions": "Upset?"}
    score = {"kind": "SCORE", "instructions": "Warm?", "scaleMin": 1, "scaleMax": 5}

    for check in (flag, {"kind": "RULE", "rule": SAID_YES}):
        verdict = mutate(server, "monitorTry", "verdict { value turns }", sessionId=agent, input=check)
        assert verdict == {"value": 1, "turns": [1]}

    (error,) = attempt(server, "monitorTry", sessionId=agent, input=score)["userErrors"]
    assert "outside the scale" in error["message"]
    assert mistake(server, "monitorTry", sessionId="nobody", input=flag) == ("NOT_FOUND", "sessionId")
    assert mistake(server, "monitorTry", sessionId=f"{agent}/silent", input=flag) == ("INVALID", "sessionId")
    server.await_session(agent, "NOTHING_TO_JUDGE", monitorVerdicts=[])


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"name": " "}, "name"),
        ({"instructions": None}, "instructions"),
        ({"instructions": "x" * 8_001}, "instructions"),
        ({"agentIds": []}, "agentIds"),
        ({"scaleMin": 1}, "scaleMin"),
        ({"scaleMax": 5}, "scaleMax"),
        ({"rule": SAID_YES}, "rule"),
        ({"kind": "SCORE", "scaleMin": 1}, "scaleMax"),
        ({"kind": "SCORE", "scaleMin": 5, "scaleMax": 5}, "scaleMax"),
        ({"kind": "RULE"}, "rule"),
        ({"kind": "RULE", "rule": {"kind": "PHRASE_SAID", "phrases": [" "]}}, "rule.phrases"),
        ({"kind": "RULE", "rule": SAID_YES | {"speaker": "TOOL"}}, "rule.speaker"),
        ({"kind": "RULE", "rule": SAID_YES | {"limit": 3}}, "rule.limit"),
        ({"kind": "RULE", "rule": {"kind": "LATENCY_OVER", "limit": 1, "toolName": "pay"}}, "rule.toolName"),
        ({"kind": "RULE", "rule": {"kind": "LATENCY_OVER"}}, "rule.limit"),
        ({"kind": "RULE", "rule": {"kind": "DURATION_OVER", "limit": -1}}, "rule.limit"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_mistake_names_its_field(server, given, field):
    given = {"name": "Upset", "kind": "FLAG", "instructions": "The caller is upset."} | given

    assert mistake(server, "monitorCreate", input=given) == ("INVALID", f"input.{field}")


def test_an_agents_model_monitors_must_fit_one_request(server, agent):
    first, *_ = [add_monitor(server, agent) for _ in range(30)]
    another = {"name": "One more", "kind": "FLAG", "instructions": "Upset?", "agentIds": [agent]}

    assert mistake(server, "monitorCreate", input=another) == ("CONFLICT", "")
    mutate(server, "monitorDisable", id=first)
    mutate(server, "monitorCreate", input=another)
    assert mistake(server, "monitorEnable", id=first) == ("CONFLICT", "")
