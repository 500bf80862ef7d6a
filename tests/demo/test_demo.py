import signal
from pathlib import Path

import pytest

from tests.support.server import free_port
from tests.support.waiting import until

pytestmark = pytest.mark.slow

VERDICTS = "nodes { goals { verdict { judgeModel } } spanCount evaluations { name } }"
TRY = """mutation($id: ID!, $i: CheckInput!) {
  monitorTry(sessionId: $id, input: $i) { verdict { value reasoning turns judgeModel } } }"""


def filled(server):
    until(lambda: "The demo holds" in server.log() or server.process.poll() is not None, 120)
    assert server.process.poll() is None, server.log()
    return server


@pytest.fixture(scope="module")
def demo(serve_for_module, module_judge, tmp_path_factory):
    """In the environment of someone who runs aftercall for real. The judge's port also stands in for their proxy."""
    production = {
        "AFTERCALL_API_TOKEN": "secret",
        "AFTERCALL_CLICKHOUSE_URL": f"http://127.0.0.1:{free_port()}/production",
        "AFTERCALL_RECORDINGS_URL": tmp_path_factory.mktemp("recordings").as_uri(),
        "AFTERCALL_JUDGE_DAILY_TOKENS": 1,
        "GOAL_ANALYZER": "off",
        "JUDGE_LLM_MODEL": "expensive",
        "http_proxy": module_judge.url.removesuffix("/v1"),
    }
    return filled(serve_for_module("demo", judge=module_judge, TMPDIR=tmp_path_factory.mktemp("store"), **production))


def test_it_spends_nothing_and_leaves_real_data_alone(demo, module_judge):
    assert module_judge.requests == []
    assert not Path(demo.env["AFTERCALL_DATA_DIR"]).exists()
    assert demo.http("/graphql", {"query": "{ __typename }"}, {"Authorization": "Bearer wrong"}).status == 401


def test_every_call_is_judged_and_says_that_its_judge_is_scripted(demo):
    counts = demo.gql("{ statusCounts { total judged } }")
    unreached = demo.gql("{ statusCounts(filter: {endReasons: [NOT_REACHED]}) { total } }")["total"]
    assert counts["judged"] == counts["total"] - unreached > 500
    assert unreached
    calls = demo.gql(f"{{ sessions(first: 50) {{ {VERDICTS} }} }}")["nodes"]
    verdicts = [goal["verdict"] for call in calls for goal in call["goals"] if goal["verdict"]]
    assert {verdict["judgeModel"] for verdict in verdicts} == {"scripted-demo-judge"}
    assert all(call["spanCount"] for call in calls)
    assert any(call["evaluations"] for call in calls)


def test_one_experiment_has_a_winner_one_has_none_and_one_waits_to_be_evaluated(demo):
    query = "{ experiments { nodes { id results { verdict } coverage { unjudgedCalls } } } }"
    _, won, even, waiting = demo.gql(query)["nodes"]
    assert [row["verdict"] for row in won["results"]] == ["B_WINS", "B_WINS", "NO_CLEAR_DIFFERENCE"]
    assert {row["verdict"] for row in even["results"]} == {"NO_CLEAR_DIFFERENCE"}
    assert waiting["coverage"]["unjudgedCalls"] > 100

    demo.gql("mutation($id: ID!) { experimentEvaluateMissing(id: $id) { userErrors { message } } }", id=waiting["id"])

    until(lambda: not demo.gql(query)["nodes"][3]["coverage"]["unjudgedCalls"], 60)
    assert demo.gql(query)["nodes"][3]["results"] == [{"verdict": "B_WINS"}]


def test_spanish_calls_stand_out_and_book_more_with_slower_replies(demo):
    found = demo.gql(
        '{ standouts(measure: {goalName: "table_reserved"}, agentId: "table-reservations") { key value } }'
    )
    assert found == [{"key": "language", "value": "es"}]
    summary = demo.gql('{ agent(id: "table-reservations") { goalSummary { notApplicableTotal } } }')["goalSummary"]
    assert summary["notApplicableTotal"] > 100
    (experiment,) = demo.gql("{ experiments(first: 1) { nodes { decision results { name verdict } } } }")["nodes"]
    verdicts = {row["name"]: row["verdict"] for row in experiment["results"]}
    assert verdicts == {"table_reserved": "B_WINS", "booked": "B_WINS", "Reply latency": "A_WINS"}
    assert experiment["decision"] == "TRADE_OFF"


def test_failures_have_reasons(demo):
    scope = '{agentId: "returns-line", goalName: "refund_issued"}'
    found = demo.gql(f"{{ failures(scope: {scope}) {{ analysis {{ sampleSize reasons {{ name count }} }} }} }}")
    reasons = found["analysis"]["reasons"]
    assert reasons[0]["name"] == "Promised, never issued"
    assert sum(reason["count"] for reason in reasons) == found["analysis"]["sampleSize"]


def test_one_alert_fires_and_reaches_the_demos_own_webhook(demo):
    until(lambda: "webhook received: Firing: Charges go unexplained" in demo.log())
    assert [alert["firing"] for alert in demo.gql("{ alerts { firing } }")] == [True, False]


def test_the_review_queue_is_ready_and_holds_no_invented_review(demo):
    scope = '{goalName: "refund_issued"}'
    assert demo.gql(f"mutation {{ reviewDraw(scope: {scope}) {{ session {{ id }} }} }}")["session"]
    assert demo.http("/api/reviews/labels.jsonl").body == b""


def test_a_visitors_monitor_gets_an_answer_that_says_how_it_was_made(demo):
    id = demo.gql('{ sessions(first: 1, filter: {search: "postcode"}) { nodes { id } } }')["nodes"][0]["id"]
    checks = [
        {"kind": "FLAG", "instructions": "The agent asks for a postcode."},
        {"kind": "FLAG", "instructions": "The agent gives medical advice."},
        {"kind": "SCORE", "instructions": "How polite is the agent?", "scaleMin": -0.3, "scaleMax": 0.1},
    ]
    asked, not_asked, score = verdicts = [demo.gql(TRY, id=id, i=check)["verdict"] for check in checks]
    assert (asked["value"], not_asked["value"]) == (1, 0)
    assert asked["turns"]
    assert -0.3 <= score["value"] <= 0.1
    assert all(verdict["reasoning"].startswith("Scripted stand-in, not a model") for verdict in verdicts)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_stopping_it_while_it_fills_removes_its_store(serve, stop, tmp_path):
    server = serve("demo", TMPDIR=tmp_path)
    (store,) = tmp_path.glob("aftercall-demo-*")
    server.process.send_signal(stop)
    assert server.process.wait(60) == 0
    assert not store.exists()
    assert "Traceback" not in server.log()


def test_it_starts_in_a_shell_that_has_livekits_keys(serve, tmp_path):
    server = serve("demo", LIVEKIT_API_KEY="key", LIVEKIT_API_SECRET="secret", TMPDIR=tmp_path)
    assert server.gql("{ __typename }") == "Query"


def test_the_real_model_judges_a_small_sample_and_nothing_else(serve, judge, tmp_path):
    server = filled(serve("demo --real-model", judge=judge, JUDGE_LLM_MODEL="configured", TMPDIR=tmp_path))
    until(lambda: server.gql("{ statusCounts { judged } }")["judged"] == 16)
    assert [request.body["model"] for request in judge.requests] == ["configured"] * 16


def test_the_real_model_needs_a_key(serve):
    server = serve("demo --real-model", start=False).spawn()
    assert server.process.wait(60) == 1
    assert server.log().startswith("aftercall: --real-model needs OPENAI_API_KEY.")
