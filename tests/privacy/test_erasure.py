import io
import json
import stat
import time
from pathlib import Path

from aftercall import backup_file
from tests.privacy.support import ERASE, erase, files_holding, recordings, upload
from tests.support.clickhouse import query
from tests.support.samples import PROTOBUF, exchange, report, span, trace_id, traces
from tests.support.waiting import until

WIRE = Path(__file__).parent.parent / "fixtures/wire"
CLIENTS = ("livekit-python-voice", "pipecat", "otel-genai-events")
QUICK = {"AFTERCALL_IDLE_SECONDS": 1, "AFTERCALL_SWEEP_SECONDS": 1}


def total(server):
    return server.gql("{ statusCounts { total } }")["total"]


def send_spans(server, *spans):
    assert server.http("/v1/traces", traces(*spans), PROTOBUF).status == 200


def send_log(server, id, says):
    record = {"body": {"stringValue": says}, "attributes": [{"key": "session.id", "value": {"stringValue": id}}]}
    assert server.http("/v1/logs", {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}).status == 200


def erase_each_kind_of_call_on_its_acknowledgement(server):
    """Gives their ids and words."""
    provisional = trace_id("unnamed").hex()
    senders = {
        "whatsapp:+14155552671": lambda id: server.send(report(id, "hasty report")),
        "hasty-spans": lambda id: send_spans(
            server,
            span("root", {"session.id": id}, trace="hasty"),
            exchange("ask", "hasty span", trace="hasty", parent="root"),
        ),
        "hasty-logs": lambda id: send_log(server, id, "hasty log"),
        "RM_hasty": lambda id: upload(server, id, "hasty upload", b"hasty audio"),
        provisional: lambda id: send_spans(server, exchange("alone", "hasty trace", trace="unnamed")),
    }
    for id, send in senders.items():
        # The leader pauses after it has read this, and so has not read the next call when that is erased.
        server.send(report("kept", "words that stay"))
        time.sleep(0.05)
        send(id)
        erase(server, id)
        assert server.session(id) == {}
    return [*senders, "hasty", trace_id("hasty").hex()]


def test_a_call_can_be_erased_before_any_leader_has_read_it(serve, judge, clickhouse_url):
    receiver = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url, GOAL_ANALYZER="off")
    erase_each_kind_of_call_on_its_acknowledgement(receiver)
    pieces = "SELECT SessionId FROM otel_traces UNION ALL SELECT SessionId FROM otel_logs"
    assert query(clickhouse_url, f"{pieces} UNION ALL SELECT DISTINCT session_id FROM reports") == "kept"

    serve("worker", judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url, **QUICK)

    receiver.await_session("kept")
    until(lambda: query(clickhouse_url, "SELECT count() FROM erasures") == "0")
    assert (total(receiver), judge.calls) == (1, ["kept"])


def test_no_file_holds_an_erased_call_and_a_resend_does_not_bring_it_back(serve, judge):
    server = serve(judge=judge, **QUICK)
    calls = [json.loads((WIRE / client / "expected.json").read_text()) for client in CLIENTS]
    for client in CLIENTS:
        server.replay(WIRE / client)
    server.send(report("own-goal", goals=["only this call's goal"], started_ago=3 * 86_400))
    # This call is listed under its trace's id and then under a weak id, before its own arrives.
    send_spans(server, exchange("first", "renamed twice", trace="renamed"))
    server.await_session(trace_id("renamed").hex(), "NOTHING_TO_JUDGE")
    send_spans(server, span("second", {"gen_ai.conversation.id": "weak-name"}, trace="renamed"))
    server.await_session("weak-name", "NOTHING_TO_JUDGE")
    send_spans(server, span("third", {"session.id": "final-name"}, trace="renamed"))
    server.await_session("final-name", "NOTHING_TO_JUDGE")
    ids = [call["session_id"] for call in calls] + ["own-goal"]
    for id in ids:
        server.await_session(id)
    erased = [*ids, *(call["messages"][1]["text"][:20] for call in calls), "only this call's goal"]
    erased += ["renamed twice", trace_id("renamed").hex(), "weak-name", "final-name"]
    assert files_holding(server.folder, erased).keys() == set(erased)
    (recording,) = recordings(server)
    recording.with_name("0000000000000001.ogg#1").write_text("audio that a crash cut short")
    erased.append("audio that a crash cut short")

    for id in [*ids, "final-name"]:
        erase(server, id)
    assert (total(server), recordings(server)) == (0, [])
    erased += erase_each_kind_of_call_on_its_acknowledgement(server)
    server.await_session("kept")
    asked = len(judge.requests)
    for client in CLIENTS:
        server.replay(WIRE / client, backwards=True)
    server.send(report("later"))
    server.await_session("later")
    assert (total(server), len(judge.requests)) == (2, asked + 1)

    deadline = time.monotonic() + 180
    # A part that is renamed during one look could be missed by it.
    while left := files_holding(server.folder, erased) or files_holding(server.folder, erased):
        assert time.monotonic() < deadline, left
        time.sleep(3)
    assert not recordings(server)
    assert files_holding(server.folder, ["words that stay"])


def test_a_backup_holds_nothing_of_an_erasure_that_the_leader_has_not_finished(serve):
    server = serve(AFTERCALL_IDLE_SECONDS=1)
    server.send(report("first"), report("second-id"))
    for id in ("first", "second-id"):
        server.await_session(id, "PENDING")
        erase(server, id)
    upload(server, "second-id", "resent words", b"resent audio")
    server.send(report("kept"))
    server.await_session("kept", "PENDING")

    def is_clean():
        with backup_file.unpack(io.BytesIO(server.http("/api/backup", b"").body)) as (_, entries):
            content = b"".join(entry.content.read() for entry in entries)
        assert b"REFkept;" in content
        assert b"resent " not in content
        return b"second-id" not in content

    # The resend's mark holds the id until the leader's next checkpoint.
    until(is_clean, 60)


def test_a_call_that_waits_for_a_slot_is_not_sent_once_it_is_erased(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url, AFTERCALL_JUDGE_CONCURRENCY=1)
    judge.script = lambda request: judge.hang()
    server.send(report("first"))
    until(lambda: judge.calls)
    server.send(report("waiting"))
    until(lambda: query(clickhouse_url, "SELECT attempts FROM jobs FINAL WHERE session_id = 'waiting'") == "1")

    erase(server, "waiting")
    judge.released.set()
    server.send(report("last"))

    server.await_session("last")
    assert judge.calls == ["first", "last"]


def test_resends_under_an_erased_id_start_no_mutations_of_their_own(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url, AFTERCALL_IDLE_SECONDS=1)
    send_spans(server, span("root", {"session.id": "lobby"}))
    server.await_session("lobby", "NO_TRANSCRIPT")
    erase(server, "lobby")
    mutations = "SELECT count() FROM system.mutations WHERE database = currentDatabase()"
    until(lambda: query(clickhouse_url, f"SELECT ({mutations}) + count() FROM erasures") == "0")

    for number in range(3):
        send_spans(server, span("turn", {"session.id": "lobby"}, trace=f"resent {number}"))
    # A weak id in the erased trace must not carry its words into another call of that id.
    weak = {"gen_ai.conversation.id": "thread"}
    send_spans(server, exchange("late", "erased words", weak), exchange("other", "other words", weak, trace="other"))

    said = [turn["text"] for turn in server.await_session("thread", "NOTHING_TO_JUDGE")["transcript"]]
    assert said == ["other words", "All right."]
    assert (total(server), query(clickhouse_url, mutations)) == (1, "0")
    assert server.gql(ERASE, id="lobby")["userErrors"] == [{"code": "NOT_FOUND"}]

    server.stop()
    server.start()  # A new leader finishes the waiting erasures at once.
    until(lambda: query(clickhouse_url, "SELECT SpanName FROM otel_traces") == "other")
    assert server.session("thread")["spanCount"] == 1


def test_spending_outlives_its_call_and_a_late_row_does_not(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url, **QUICK)
    server.send(report("gone"), report("kept"))
    server.await_summary(sessionsTotal=2)
    spending = "SELECT count(), sum(input_tokens), sum(output_tokens) FROM judge_requests FINAL"
    spent = query(clickhouse_url, spending)

    erase(server, "gone")

    assert query(clickhouse_url, spending) == spent
    assert query(clickhouse_url, "SELECT groupArraySorted(9)(session_id) FROM judge_requests") == "['','kept']"

    until(lambda: query(clickhouse_url, "SELECT count() FROM erasures") == "0")
    tables = ("reviews", "review_draws", "reason_lines", "judge_requests")
    for table in tables:
        query(clickhouse_url, f"INSERT INTO {table} (session_id) SELECT 'gone'")
    for table in tables:
        until(lambda: query(clickhouse_url, f"SELECT count() FROM {table} WHERE session_id = 'gone'") == "0")  # noqa: B023
    assert query(clickhouse_url, "SELECT count() FROM judge_requests FINAL") == "3"


def test_a_verdict_in_flight_does_not_bring_a_call_back(serve, judge, either_store):
    server = serve(judge=judge, **either_store)
    judge.script = lambda request: judge.hang()
    server.send(report("gone", "YES"))
    until(lambda: judge.calls)

    erase(server, "gone")
    judge.released.set()
    server.send(report("kept"))

    server.await_summary(sessionCount=1, sessionsTotal=1, metTotal=0)
    assert server.session("gone") == {}
    assert server.gql(ERASE, id="gone") == {"deletedId": None, "userErrors": [{"code": "NOT_FOUND"}]}


def test_erasing_one_call_of_a_shared_trace_spares_the_others(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url, AFTERCALL_IDLE_SECONDS=1)
    roots = [span(id, {"session.id": id}) for id in "abc"]
    weakly_named = span("a-weak", {"gen_ai.conversation.id": "thread"}, parent="a")
    send_spans(server, *roots, weakly_named, *(span(f"{id}-step", parent=id) for id in "abc"))
    server.await_session("a", "NO_TRANSCRIPT", spanCount=3)

    erase(server, "a")

    assert query(clickhouse_url, "SELECT SpanName FROM otel_traces ORDER BY 1").split() == [
        "b",
        "b-step",
        "c",
        "c-step",
    ]


def test_a_recording_is_served_to_the_api_token_alone_from_a_private_folder(serve):
    server = serve(cold=True, AFTERCALL_API_TOKEN="api-token", AFTERCALL_INGEST_TOKEN="ingest-token")
    audio = bytes(range(256)) * 20_000
    for _ in range(2):
        upload(server, "RM_../a b", "Hello", audio)
    server.await_session("RM_../a b", "PENDING")
    url = server.gql('{ session(id: "RM_../a b") { recordingUrl } }')["recordingUrl"]

    played = server.http(url)

    assert (played.body, played.headers["Content-Type"]) == (audio, "audio/ogg")
    assert server.http(url, headers={"Authorization": "Bearer ingest-token"}).status == 403
    assert server.http("/api/recording?session_id=other").status == 404
    assert len(recordings(server)) == 1
    assert stat.S_IMODE((server.folder / "data").stat().st_mode) == 0o700
