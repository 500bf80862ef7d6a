import json
from base64 import b64decode

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.cli.commands import exported, run, write_lines
from tests.support.samples import exchange, report, span, traces
from tests.support.server import free_port
from tests.support.waiting import until

TOKENS = {"AFTERCALL_API_TOKEN": "api-secret", "AFTERCALL_INGEST_TOKEN": "ingest-secret"}
CREATE_MONITOR = "mutation($i: MonitorCreateInput!) { monitorCreate(input: $i) { monitor { id } } }"


@pytest.fixture(scope="module")
def judge(module_judge):
    return module_judge


@pytest.fixture(scope="module")
def server(serve_for_module, judge):
    return serve_for_module(judge=judge, AFTERCALL_IDLE_SECONDS="1", **TOKENS)


def add_monitor(server, agent, **check):
    check = check or {"kind": "FLAG", "instructions": "The agent is rude."}
    server.gql(CREATE_MONITOR, i={"name": f"{agent} {check['kind']}", "agentIds": [agent], **check})


def test_it_counts_exactly_the_calls_that_are_then_judged(server, judge, tmp_path):
    goals = {"agentId": "has-goals", "goals": [{"name": "polite", "description": "The agent is polite"}]}
    server.gql("mutation($i: AgentGoalsSetInput!) { agentGoalsSet(input: $i) { userErrors { message } } }", i=goals)
    add_monitor(server, "has-flag")
    add_monitor(server, "has-rule", kind="RULE", rule={"kind": "TOOL_FAILED"})
    stored, grows = report("count-stored"), report("count-grows")
    server.send(stored, grows)
    server.await_session("count-stored"), server.await_session("count-grows")
    before = len(judge.calls)
    tagged = report("count-tagged")
    file = write_lines(
        tmp_path / "calls.jsonl",
        tagged,
        report("count-agent-goal", agent="has-goals", goals=()),
        report("count-flag", agent="has-flag", goals=()),
        report("count-rule", agent="has-rule", goals=()),
        report("count-nothing", goals=()),
        report("count-silent", messages=[]),
        stored,
        grows | {"tags": ["goal:another"]},
        *[tagged] * 1_000,
    )

    done = run(server, "import", file, stdin=b"y\n")

    assert done.returncode == 0, done.stderr
    assert "The file has 8 calls: 6 new, 1 already stored, 1 changing a stored call." in done.stdout
    assert "4 calls will be judged" in done.stdout
    for id in ("count-tagged", "count-agent-goal", "count-flag", "count-rule", "count-grows"):
        server.await_session(id)
    assert sorted(judge.calls[before:]) == ["count-agent-goal", "count-flag", "count-grows", "count-tagged"]

    again = run(server, "import", file)
    assert (again.returncode, again.stderr) == (0, "")
    assert again.stdout == "The file has 8 calls: 8 already stored.\n0 calls will be judged.\nNothing was imported.\n"


@pytest.mark.parametrize(("flags", "stdin", "code"), [((), b"n\n", 1), ((), b"", 1), (("--dry-run", "--yes"), b"", 0)])
def test_nothing_is_stored_without_a_yes(server, tmp_path, flags, stdin, code):
    done = run(server, "import", write_lines(tmp_path / "calls.jsonl", report("declined")), *flags, stdin=stdin)
    assert done.returncode == code
    assert "The file has 1 call: 1 new.\n1 call will be judged" in done.stdout
    assert "Nothing was imported." in done.stdout + done.stderr
    server.send(report("after-declined", goals=()))
    server.await_session("after-declined", "NOTHING_TO_JUDGE")
    assert not server.session("declined")


def test_bad_lines_are_told_once_by_number_and_the_rest_load(server, tmp_path):
    deep = f'{{"id": "deep", "agent_id": "a", "x": {"[" * 300}{"]" * 300}}}'
    file = write_lines(
        tmp_path / "calls.jsonl",
        report("good-1"),
        {"id": "no-agent", "messages": []},
        "",
        '{"id": "cut", "messages": [',
        report("good-2"),
        deep,
        report("no-zone", started_at="2027-01-02 09:00"),
    )
    done = run(server, "import", file, "--yes")
    assert done.returncode == 1
    told = [line.split(": ")[:2] for line in done.stderr.splitlines()]
    assert [where for where, _ in told] == ["line 2", "line 4", "line 6", "line 7"]
    assert (told[0][1][:17], told[3][1]) == ("It names no agent", "started_at")
    assert "Imported 2 reports. Skipped 4" in done.stdout
    server.await_session("good-1"), server.await_session("good-2")


def test_a_mistake_on_every_line_is_told_once(server, tmp_path):
    calls = (report(f"text-tags-{n}", tags="goal:refund") for n in range(1_200))
    done = run(server, "import", write_lines(tmp_path / "calls.jsonl", *calls), "--yes")
    assert done.returncode == 1
    assert done.stderr == (
        "line 1: tags: Should be a list, in square brackets. Likewise line 2, line 3, line 4, line 5 and 1,195 more.\n"
    )
    assert "1,200 of its entries cannot be imported." in done.stdout


def test_records_of_every_kind_in_one_file_load_once(server, tmp_path):
    def turns(who, what, user, agent):
        return [{who: user, what: "Is it in stock?"}, {who: agent, what: "Yes."}]

    chat = turns("role", "content", "user", "assistant")
    file = write_lines(
        tmp_path / "calls.jsonl",
        {"messages": chat, "tools": [], "started_at": "2026-12-01 09:00:00+00"},
        {"system": "Sell.", "conversations": turns("from", "value", "human", "gpt")},
        {"items": [m | {"type": "message", "content": [m["content"]], "created_at": 1796115600.5} for m in chat]},
        {"id": "own-agent", "agent_id": "other", "messages": chat},
    )
    assert "The file has 4 calls: 4 new." in run(server, "import", file, "--agent", "kinds").stdout
    until(lambda: len(exported(server, "agent=kinds")) == 3)
    assert [call["messages"][-2:] for call in exported(server, "agent=kinds")] == [chat] * 3
    server.await_session("own-agent", "NOTHING_TO_JUDGE")
    assert "The file has 4 calls: 4 already stored." in run(server, "import", file, "--agent", "kinds").stdout


def otlp_line(*spans):
    """As the Collector's file exporter writes it."""
    request = MessageToDict(ExportTraceServiceRequest.FromString(traces(*spans)))
    for each in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        each |= {key: b64decode(value).hex() for key, value in each.items() if key.endswith("Id")}
    return request


def test_an_otlp_file_is_counted_by_call_and_judged_once(server, judge, tmp_path):
    named = {"session.id": "otlp-call", "session.tags": ["goal:refund:The refund is issued"]}
    file = write_lines(
        tmp_path / "traces.jsonl",
        otlp_line(exchange("chat", "Hello REFotlp-call;", trace="otlp", parent="root")),
        otlp_line(span("no ids", trace_id=b"", span_id=b"")),
        *[{"resourceMetrics": []}] * 1_000,  # so that the call is named only in a later batch
        otlp_line(span("root", named, trace="otlp"), span("GET /health", trace="no call")),
    )

    done = run(server, "import", file, "--agent", "from-otlp", "--yes")

    assert "The file has 1 call: 1 new.\n1,001 of its entries cannot be imported.\nUp to 1 call will" in done.stdout
    no_ids, metrics = done.stderr.splitlines()
    assert no_ids.startswith("line 2: Some of it is left out. A span needs")
    assert metrics.startswith("line 3: aftercall does not store metrics. Likewise")
    server.await_session("otlp-call")
    (call,) = exported(server, "agent=from-otlp")
    assert [message["content"] for message in call["messages"]] == ["Hello REFotlp-call;", "All right."]
    again = run(server, "import", file, "--agent", "from-otlp").stdout
    assert "1 already stored" in again
    assert "0 calls will be judged." in again
    assert judge.calls.count("otlp-call") == 1


def test_an_array_from_a_pipe_with_the_server_named_by_flags(server):
    array = json.dumps([report("piped-1"), report("piped-2")], indent=2).encode()
    done = run(server, "import", "-", "-y", "--url", f"{server.url}/", "--token", "api-secret", stdin=array, env={})
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Imported 2 reports.")
    server.await_session("piped-2")


def test_the_ingest_token_imports_with_an_upper_bound(server, tmp_path):
    file = write_lines(tmp_path / "calls.jsonl", report("by-ingest"), report("bad", tags="text"))
    done = run(
        server, "import", file, "-y", env={"AFTERCALL_URL": server.url, "AFTERCALL_INGEST_TOKEN": "ingest-secret"}
    )
    assert "Up to 2 calls will be judged." in done.stdout
    assert done.stderr.startswith("line 2: tags: Should be a list")
    server.await_session("by-ingest")
    assert server.http("/api/import-preview", [], {"Authorization": "Bearer ingest-secret"}).status == 403


def test_each_failure_is_one_line_that_names_its_cause(server, tmp_path):
    good = write_lines(tmp_path / "good.jsonl", report("never"))
    cases = {
        "No such file": [tmp_path / "missing.jsonl"],
        "Is a directory": [tmp_path],
        "has no calls": [write_lines(tmp_path / "empty.json", "[ ]")],
        "At line 1: Not a JSON object. The file should be JSON": [write_lines(tmp_path / "notes.txt", "Some", "notes")],
        "Is that the gRPC port": [good, "--url", f"http://{server.grpc_address}"],
        "speaks plain http://": [good, "--url", server.url.replace("http", "https")],
        "Pass --agent ID": [write_lines(tmp_path / "chats.jsonl", *[{"messages": [{"role": "user"}]}] * 30)],
        "keys 'text'. Each entry should be": [write_lines(tmp_path / "texts.jsonl", *[{"text": "Agent: Hi"}] * 30)],
        "One message, not a call": [write_lines(tmp_path / "one.json", [{"role": "user", "content": "Hi"}] * 2)],
        "not .csv. Write each call as a line": [tmp_path / "calls.csv"],
        "needs a valid token": [good, "--token", "wrong"],
        "Is aftercall running": [good, "--url", f"http://127.0.0.1:{free_port()}"],
        "must start with http": [good, "--url", "127.0.0.1"],
        "does not answer as aftercall": [good, "--url", f"{server.url}/elsewhere"],
    }
    for cause, arguments in cases.items():
        done = run(server, "import", *arguments, "--yes")
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
        assert cause in done.stderr


def test_an_export_restores_its_verdicts_and_pays_for_none_again(server, serve, judge, tmp_path):
    add_monitor(server, "moving")
    server.send(report("move-met", "YES", agent="moving"), report("move-unmet", agent="moving"))
    server.send(
        report("move-mixed", agent="moving", account_id="a"), report("move-mixed", agent="moving", account_id="b")
    )
    server.await_session("move-met"), server.await_session("move-unmet"), server.await_session("move-mixed", "FAILED")
    file = tmp_path / "export.jsonl"
    assert run(server, "export", file, "--agent", "moving").stderr == "Exported 3 calls.\n"
    requests = len(judge.calls)

    assert "3 already stored" in run(server, "import", file).stdout
    other = serve(judge=judge)
    done = run(other, "import", file)

    assert "Verdicts will be restored for 2 calls, at no cost.\n0 calls will be judged." in done.stdout
    other.await_summary("moving", metTotal=1, unmetTotal=1)
    other.await_session("move-mixed", "FAILED")
    originals = exported(server, "agent=moving")
    for verdict in (verdict for call in originals for verdict in call.get("monitor_verdicts", ())):
        assert verdict["monitor_name"] == "moving FLAG"
        verdict["monitor_name"] = None  # the monitor itself stays behind
    assert exported(other) == originals
    assert len(judge.calls) == requests


def test_a_goal_that_a_rejudge_reworded_keeps_its_verdict(server, serve, judge):
    server.send(report("reworded", agent="rewording"))
    server.await_session("reworded")
    until(lambda: not server.gql("{ analyzer { backlog } }")["backlog"])  # a re-judge leaves out a queued call
    started = server.gql("""mutation { callsRejudge(scope: {agentId: "rewording", goalName: "refund"},
        options: {description: "The money is back"}) { userErrors { message } run { totalCalls } } }""")
    assert started == {"userErrors": [], "run": {"totalCalls": 1}}
    until(lambda: exported(server, "agent=rewording")[0]["goal_verdicts"][0]["description"] == "The money is back")
    other = serve(judge=judge)

    done = run(other, "import", "-", stdin=server.http("/api/export?agent=rewording").body)

    assert "0 calls will be judged." in done.stdout
    assert other.await_session("reworded")["goals"] == server.session("reworded")["goals"]


def test_an_erased_call_is_left_out(server, tmp_path):
    call = report("erased")
    server.send(call)
    server.await_session("erased")
    server.gql('mutation { sessionErase(id: "erased") { deletedId } }')
    done = run(server, "import", write_lines(tmp_path / "calls.jsonl", call))
    assert "1 erased here and left out.\n0 calls will be judged.\nNothing was imported." in done.stdout


def test_a_second_run_adds_nothing_when_the_server_masks_what_it_stores(serve, tmp_path):
    server = serve(AFTERCALL_MASK="true")
    file = write_lines(tmp_path / "calls.jsonl", report("masked", "Write to someone@example.com"))
    assert "1 call will be judged once the server has a judge" in run(server, "import", file, "--yes").stdout
    assert "example.com" not in server.await_session("masked", "PENDING")["transcript"][0]["text"]
    assert "1 already stored" in run(server, "import", file).stdout
