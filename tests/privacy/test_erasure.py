import json
import stat
import time
from pathlib import Path

from tests.privacy.support import everything_on_disk, recordings, upload
from tests.support.clickhouse import query
from tests.support.samples import PROTOBUF, report, span, traces
from tests.support.waiting import until

WIRE = Path(__file__).parent.parent / "fixtures/wire"
ERASE = "mutation($id: ID!) { sessionErase(id: $id) { deletedId userErrors { code } } }"
CLIENTS = ("livekit-python-voice", "pipecat", "otel-genai-events")


def erase(server, id):
    assert server.gql(ERASE, id=id) == {"deletedId": id, "userErrors": []}


def total(server):
    return server.gql("{ statusCounts { total } }")["total"]


def test_an_erased_call_leaves_the_disk_and_a_resend_does_not_bring_it_back(serve, judge):
    server = serve(judge=judge, AFTERCALL_IDLE_SECONDS=1, AFTERCALL_SWEEP_SECONDS=1)
    calls = [json.loads((WIRE / client / "expected.json").read_text()) for client in CLIENTS]
    server.send(report("kept", "words that stay"))
    for client in CLIENTS:
        server.replay(WIRE / client)
    for call in calls:
        server.await_session(call["session_id"])
    assert recordings(server)

    for call in calls:
        erase(server, call["session_id"])
    assert (total(server), recordings(server)) == (1, [])
    asked = len(judge.requests)
    for client in CLIENTS:
        server.replay(WIRE / client, backwards=True)
    server.send(report("later"))
    server.await_session("later")
    assert (total(server), len(judge.requests)) == (2, asked + 1)

    erased = [text for call in calls for text in (call["session_id"], call["messages"][1]["text"][:20])]

    def gone_after_a_restart():
        """A new leader rewrites files at once, where a running one would wait for ten minutes."""
        left = everything_on_disk(server)
        assert "words that stay" in left
        if any(text in left for text in erased):
            server.start()
            time.sleep(3)
            return False
        return True

    until(gone_after_a_restart, 120)
    assert not recordings(server)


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
    server.http("/v1/traces", traces(*roots, *(span(f"{id}-step", parent=id) for id in "abc")), PROTOBUF)
    server.await_session("a", "NO_TRANSCRIPT", spanCount=2)

    erase(server, "a")

    assert query(clickhouse_url, "SELECT SpanName FROM otel_traces ORDER BY 1").split() == [
        "b",
        "b-step",
        "c",
        "c-step",
    ]


def test_a_recording_is_served_to_the_api_token_alone_from_a_private_folder(serve):
    server = serve(AFTERCALL_API_TOKEN="api-token", AFTERCALL_INGEST_TOKEN="ingest-token")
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
