"""Prompt versions, and experiments from creation to deletion. No key is set, so rules give the verdicts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import (
    add_experiment,
    add_monitor,
    attempt,
    await_assembly,
    await_run,
    experiment_input,
    ids,
    look_up,
    mistake,
    mutate,
    unique,
    version_ids,
)
from tests.support.samples import ago, report

SAID_YES = {"kind": "PHRASE_SAID", "phrases": ["yes"]}


def prompted(id, prompt, **more):
    call = report(id, **more)
    return call | {"messages": [{"role": "system", "content": prompt}, *call["messages"]]}


def two_versions(agent):
    return [report(f"{agent}/{version}", "YES", agent=agent, version=version) for version in ("v1", "v2")]


@pytest.fixture(scope="module")
def server(serve_for_module):
    server = serve_for_module()
    server.send(
        *(report(f"many-{n}", agent="many", version=f"v{n}") for n in range(22)),
        prompted("first", "First wording", agent="versions", started_at="2026-03-01T10:00:00Z"),
        prompted("second", "Drifted wording", agent="versions", started_at="2026-03-02T10:00:00Z"),
        report("tagged", agent="versions", version=None, tags=["prompt_version:by-tag"], started_ago=50),
        *(prompted(f"unnamed-{n}", "Unnamed", agent="versions", version=None, started_ago=40) for n in range(2)),
        prompted("mixed", "Mixed", agent="versions", version=None, tags=["prompt_version:v1", "prompt_version:v9"]),
        report("rehearsal", agent="versions", version="rehearsed", simulated=True),
        prompted("unnamed rehearsal", "Rehearsed", agent="versions", version=None, simulated=True),
        report("old-named", agent="chatty", version="named", started_ago=9_000),
        *(prompted(f"chatty-{n}", f"The caller is number {n}.", agent="chatty", version=None) for n in range(120)),
        *two_versions("support"),
        *two_versions("keyless"),
        *two_versions("windowed"),
    )
    await_assembly(server)
    return server


def register(server, agent, label, prompt=None):
    given = {"agentId": agent, "label": label, "prompt": prompt}
    return mutate(server, "promptVersionRegister", "promptVersion { id deployed derived prompt }", input=given)


def test_a_version_comes_from_a_field_a_tag_or_a_fingerprint(server):
    fields = "promptVersions { nodes { label derived deployed prompt sessionCount firstCallAt lastCallAt } }"

    agent = look_up(server, "agent", "versions", f"promptVersionHint {fields}")

    tagged, named, derived = agent["promptVersions"]["nodes"]
    assert (tagged["label"], tagged["derived"], tagged["prompt"]) == ("by-tag", False, None)
    assert named == {
        "label": "v1",
        "derived": False,
        "deployed": True,
        "prompt": "First wording",
        "sessionCount": 2,
        "firstCallAt": "2026-03-01T10:00:00Z",
        "lastCallAt": "2026-03-02T10:00:00Z",
    }
    assert (derived["derived"], derived["prompt"], derived["sessionCount"]) == (True, "Unnamed", 2)
    assert agent["promptVersionHint"] is None
    assert server.session("mixed")["promptVersion"] is None
    assert look_up(server, "session", "rehearsal", "promptVersion { deployed }")["promptVersion"]["deployed"] is False


def test_a_fingerprint_is_marked_as_derived_before_it_is_deployed(server):
    assert server.session("unnamed rehearsal")["promptVersion"]["derived"] is True


def test_a_prompt_with_per_call_text_buries_nothing_and_points_to_the_tag(server):
    agent = look_up(server, "agent", "chatty", "promptVersionHint promptVersions(first: 1) { nodes { label } }")

    assert agent["promptVersions"]["nodes"] == [{"label": "named"}]
    assert "prompt_version:" in agent["promptVersionHint"]


def test_versions_come_in_pages(server):
    labels, after = [], None
    for more in (True, True, False):
        query = """query($after: String) { agent(id: "chatty") { promptVersions(after: $after) {
          nodes { label } pageInfo { hasNextPage endCursor } } } }"""
        page = server.gql(query, after=after)["promptVersions"]
        labels, after = labels + [node["label"] for node in page["nodes"]], page["pageInfo"]["endCursor"]
        assert page["pageInfo"]["hasNextPage"] == more

    assert len(set(labels)) == 121


def test_a_draft_is_deployed_by_its_first_call(server):
    agent = unique()
    draft = register(server, agent, "v1", "Planned")
    assert (draft["deployed"], version_ids(server, agent)) == (False, {"v1": draft["id"]})
    assert register(server, agent, "v1") == draft

    server.send(report(agent, agent=agent))

    server.await_session(agent, "PENDING")
    assert look_up(server, "promptVersion", draft["id"], "deployed prompt") == {"deployed": True, "prompt": "Planned"}
    other = {"agentId": agent, "label": "v1", "prompt": "Another"}
    assert mistake(server, "promptVersionRegister", input=other) == ("CONFLICT", "input.label")


def test_each_mistake_in_an_experiment_names_its_field(server):
    many = [*version_ids(server, "many").values()]
    draft = register(server, "drafts", "next")["id"]
    arm_a, arm_b = "armA.promptVersionIds", "armB.promptVersionIds"
    cases = [
        (experiment_input(many[:2], many[1:3]), "CONFLICT", arm_b),
        (experiment_input([draft], many[:1]), "INVALID", arm_a),
        (experiment_input(many[:1], ["nonsense"]), "NOT_FOUND", arm_b),
        (experiment_input([], many[:1]), "INVALID", arm_a),
        (experiment_input(many[:21], many[21:]), "INVALID", arm_a),
        (experiment_input(many[:1], many[1:2], startsAt=ago(-60)), "INVALID", "startsAt"),
        (experiment_input(many[:1], many[1:2], monitorIds=["nonsense"]), "NOT_FOUND", "monitorIds"),
        (experiment_input(many[:1], many[1:2], goalNames=["a:b"]), "INVALID", "goalNames"),
        (experiment_input(many[:1], many[1:2], name=" "), "INVALID", "name"),
    ]
    before = server.gql("{ experiments { nodes { id } } }")

    for given, code, field in cases:
        assert mistake(server, "experimentCreate", input=given) == (code, f"input.{field}")

    assert server.gql("{ experiments { nodes { id } } }") == before
    fields = (
        "experiment { armA { label sessionCount } results { name } coverage { weakest unjudgedCalls nextRunCalls } }"
    )
    assert mutate(server, "experimentCreate", fields, input=experiment_input(many[:20] * 2, many[20:])) == {
        "armA": {"label": "A", "sessionCount": 20},
        "results": [],
        "coverage": {"weakest": None, "unjudgedCalls": 0, "nextRunCalls": 0},
    }


def test_a_call_is_inside_from_the_opening_until_just_before_the_end(server):
    def inside():
        cell = "results { armA { sessions(outcome: ELIGIBLE) { nodes { id } } } }"
        return ids(look_up(server, "experiment", id, cell)["results"][0]["armA"]["sessions"])

    id = add_experiment(server, "windowed", startsAt="2026-03-01T10:00:00Z", goalNames=["refund"])
    concluded = mutate(server, "experimentConclude", "experiment { status endsAt }", id=id)
    starts = {"early": "2026-03-01T09:59:59.999Z", "opening": "2026-03-01T10:00:00Z", "closing": concluded["endsAt"]}
    server.send(*(report(name, agent="windowed", started_at=time) for name, time in starts.items()))
    server.send(report("simulated", agent="windowed", simulated=True), report("no goal", agent="windowed", goals=()))
    server.send(report("both", agent="windowed", version=None, tags=["prompt_version:v1", "prompt_version:v2"]))
    await_assembly(server)

    assert (concluded["status"], inside()) == ("CONCLUDED", ["windowed/v1", "opening"])
    assert mutate(server, "experimentConclude", "experiment { status endsAt }", id=id) == concluded
    reopened = mutate(server, "experimentReopen", "experiment { endsAt snapshots { rows { name } } }", id=id)
    assert reopened == {"endsAt": None, "snapshots": [{"rows": [{"name": "refund"}]}]}
    assert inside() == ["closing", "windowed/v1", "opening"]


def test_an_edit_keeps_what_it_leaves_out_and_stays_on_show(server):
    id = add_experiment(server, "support", description="Why", goalNames=["refund"])
    fields = "experiment { name description goalNames armB { label } changes { description } }"

    edited = mutate(server, "experimentUpdate", fields, id=id, input={"name": "Renamed", "startsAt": ago(600)})

    (change,) = edited.pop("changes")
    assert change["description"].startswith("The start moved")
    assert edited == {"name": "Renamed", "description": "Why", "goalNames": ["refund"], "armB": {"label": "B"}}
    overlap = {"armA": {"promptVersionIds": [version_ids(server, "support")["v2"]]}}
    assert mistake(server, "experimentUpdate", id=id, input=overlap) == ("CONFLICT", "input.armA.promptVersionIds")


def test_deleting_removes_the_experiment_alone_even_while_it_is_being_concluded(server):
    monitor = add_monitor(server, "support")
    for _ in range(3):
        id = add_experiment(server, "support", monitorIds=[monitor])
        with ThreadPoolExecutor(2) as users:
            for mutation in ("experimentConclude", "experimentDelete"):
                users.submit(attempt, server, mutation, id=id)

        assert look_up(server, "experiment", id, "id") is None
        assert id not in ids(server.gql("{ experiments { nodes { id } } }"))
    assert mistake(server, "experimentDelete", id=id) == ("NOT_FOUND", "id")
    assert look_up(server, "monitor", monitor, "enabled") == {"enabled": True}
    assert server.summary()["sessionCount"] == 2


def test_with_no_key_rules_work_and_a_paid_run_says_why_it_cannot_start(server):
    rule = add_monitor(server, "keyless", "RULE", rule=SAID_YES)
    paid, free = (
        add_experiment(server, "keyless", **rows) for rows in ({"goalNames": ["refund"]}, {"monitorIds": [rule]})
    )
    preview = look_up(server, "experiment", free, "coverage { nextRun { calls modelRequests costUsd } }")["coverage"]

    run = mutate(server, "experimentEvaluateMissing", "experiment { latestRun { id } }", id=free)["latestRun"]
    server.send(report("live rule", agent="keyless", goals=()))

    assert preview["nextRun"] == {"calls": 2, "modelRequests": 0, "costUsd": 0}
    assert await_run(server, run["id"])["finishedCalls"] == 2
    server.await_session("live rule")
    (row,) = look_up(server, "experiment", free, "results { armA { value } armB { value } }")["results"]
    assert row == {"armA": {"value": 0.5}, "armB": {"value": 1}}
    assert mistake(server, "experimentEvaluateMissing", id=paid) == ("NO_JUDGE", "")
    assert mutate(
        server, "monitorTry", "verdict { value }", sessionId="live rule", input={"kind": "RULE", "rule": SAID_YES}
    )
    flag = {"kind": "FLAG", "instructions": "Upset?"}
    assert mistake(server, "monitorTry", sessionId="live rule", input=flag) == ("NO_JUDGE", "")
