"""Each change is listed with its maker, and with nothing that an erasure must remove."""

import json
import re
from contextlib import closing

import pytest

from aftercall.dashboard import STATIC
from tests.support.api import add_experiment, add_monitor, attempt, await_run, errors, mutate
from tests.support.judge import ScriptedJudge
from tests.support.samples import report
from tests.team.members import GUARDED, add_member, revoke
from tests.team.operations import SCHEMA

ENTRIES = """query($tokenName: String, $action: String, $sessionId: ID, $first: Int! = 100, $after: String) {
  auditEntries(tokenName: $tokenName, action: $action, sessionId: $sessionId, first: $first, after: $after) {
    nodes { tokenName tokenId action subjectId subjectName sessionId calls } pageInfo { hasNextPage endCursor } } }"""


@pytest.fixture(scope="module")
def server(serve_for_module):
    with closing(ScriptedJudge()) as judge:
        yield serve_for_module(judge=judge, **GUARDED)


def entries(server, **filter):
    """Oldest first, each as the values that it has, after its maker's."""
    nodes = server.gql(ENTRIES, **filter)["nodes"]
    return [tuple(value for value in [*node.values()][2:] if value is not None) for node in reversed(nodes)]


def test_reviews_edits_and_runs_are_listed_under_their_token(server):
    editor = add_member(server, "Editor", "EDITOR")
    server.send(report("one", version="v1"), report("two", version="v2"))
    server.await_summary(sessionsTotal=2)
    verdict = {"sessionId": "one", "goalName": "refund"}

    monitor = add_monitor(editor, "support", name="Upset")
    mutate(editor, "monitorUpdate", id=monitor, input={"name": "Angry"})
    await_run(server, mutate(editor, "monitorEvaluateMissing", "run { id }", id=monitor)["id"])
    mutate(editor, "reviewSubmit", input=verdict | {"value": 1, "note": "She said so."})
    mutate(editor, "reviewSkip", input=verdict)
    mutate(editor, "agentGoalsSet", input={"agentId": "support", "goals": []})
    experiment = add_experiment(editor, "support", goalNames=["refund"])
    mutate(editor, "experimentDelete", id=experiment)
    assert attempt(editor, "monitorUpdate", id=monitor, input={"name": ""})["userErrors"]
    assert errors(editor, 'mutation { sessionErase(id: "one") { deletedId } }')

    assert entries(server, tokenName="Editor") == [
        ("monitorCreate", monitor, "Upset"),
        ("monitorUpdate", monitor, "Angry"),
        ("monitorEvaluateMissing", monitor, "Angry", 2),
        ("reviewSubmit", "goal:refund", "one"),
        ("reviewSkip", "goal:refund", "one"),
        ("agentGoalsSet", "support"),
        ("experimentCreate", experiment, "Trial"),
        ("experimentDelete", experiment, "Trial"),
    ]
    assert {node["tokenId"] for node in server.gql(ENTRIES, sessionId="one")["nodes"]} == {editor.token_id}


def test_changes_of_tokens_and_backups_are_listed(server):
    admin = add_member(server, "Admin", "ADMIN")
    other = add_member(admin, "Other")
    revoke(admin, other)
    assert admin.http("/api/backup", b"").status == 200

    about = (other.token_id, "Other")
    assert entries(server, tokenName="Admin") == [("tokenCreate", *about), ("tokenRevoke", *about), ("backup",)]
    assert ("tokenCreate", admin.token_id, "Admin") in entries(server, tokenName="AFTERCALL_API_TOKEN")


def test_one_request_lists_each_of_its_changes_and_pages_hold_each_once(server):
    register = 'promptVersionRegister(input: {agentId: "many", label: "v%d"}) { __typename }'
    changes = " ".join(f"v{number}: {register % number}" for number in range(7))
    assert errors(server, f"mutation {{ {changes} }}") == []

    pages = [server.gql(ENTRIES, action="promptVersionRegister", first=2)]
    while (more := pages[-1]["pageInfo"])["hasNextPage"]:
        pages.append(server.gql(ENTRIES, action="promptVersionRegister", first=2, after=more["endCursor"]))

    assert [node["subjectName"] for page in pages for node in page["nodes"]] == [f"v{n}" for n in range(6, -1, -1)]


def test_an_erasure_leaves_its_maker_but_no_id_value_or_word(server):
    admin = add_member(server, "Privacy", "ADMIN")
    server.send(
        report("zq-first", "zq-words", agent="a"), report("zq-second", agent="a", metadata={"customer": "zq-p"})
    )
    server.await_summary("a", sessionsTotal=2)
    for id in ("zq-first", "zq-second"):
        mutate(admin, "reviewSubmit", input={"sessionId": id, "goalName": "refund", "value": 1, "note": "zq-words"})
    rule = {"kind": "RULE", "rule": {"kind": "PHRASE_SAID", "phrases": ["zq-words"]}}
    mutate(admin, "monitorTry", sessionId="zq-first", input=rule)

    mutate(admin, "sessionErase", id="zq-first")
    mutate(admin, "dimensionErase", key="customer", value="zq-p", expectedCalls=1)

    assert entries(server, tokenName="Privacy") == [
        *[("reviewSubmit", "goal:refund")] * 2,
        ("monitorTry",),
        ("sessionErase", 1),
        ("dimensionErase", "customer", 1),
    ]
    assert "zq-" not in json.dumps(server.gql(ENTRIES))


def test_the_dashboard_has_words_for_every_change():
    worded = re.findall(r'^  (\w+): "', (STATIC / "pages/team/audit.js").read_text(), re.MULTILINE)

    assert set(worded) == {*SCHEMA.mutation_type.fields, "backup"}
