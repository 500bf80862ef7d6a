import pytest

from tests.cli.commands import exported, run
from tests.support.api import mistake, mutate
from tests.support.clickhouse import query
from tests.support.misreading import misread
from tests.support.samples import report
from tests.support.waiting import until


@pytest.fixture
def server(serve, judge, clickhouse_url):
    return serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)


def test_only_a_changed_transcript_is_paid_for_again(server, judge, clickhouse_url):
    ids = ["same", "mended", "tokens", "unreadable", "expired", "partly-expired"]
    server.send(*(report(id, input_tokens=111222) for id in ids), report("elsewhere", agent="other"))
    server.send({"id": "partly-expired", "agent_id": "support", "close_reason": "done"})
    server.await_summary(unmetTotal=6), server.await_session("elsewhere")
    until(lambda: "close_reason" in exported(server, "search=partly-expired")[0])
    for id in ("mended", "elsewhere"):
        misread(clickhouse_url, id, "Hello", "YES")
    misread(clickhouse_url, "tokens", "111222", "333444")
    misread(clickhouse_url, "unreadable", '"agent_id"', '"content_hint":"Words are missing.","agent_id"')
    gone = "session_id = 'expired' OR (session_id = 'partly-expired' AND position(body, 'Hello'))"
    query(clickhouse_url, f"ALTER TABLE reports DELETE WHERE {gone} SETTINGS mutations_sync = 1")
    before, paid = {call["id"]: call for call in exported(server)}, len(judge.calls)

    declined = run(server, "reread", "--agent", "support", stdin=b"n\n")

    assert (declined.returncode, declined.stdout.partition(" by ")[0].splitlines()) == (
        1,
        [
            "Of 6 calls, 3 will change.",
            "1 call will get another transcript.",
            "1 call can no longer be judged, as when words are missing, and will lose any verdicts.",
            "2 calls cannot be read again, since the telemetry has expired.",
            "1 call will be judged",
        ],
    )
    assert {call["id"]: call for call in exported(server)} == before

    assert run(server, "reread", "--agent", "support", "--yes").stdout.endswith("Changed 3 calls.\n")

    server.await_summary(metTotal=1, unmetTotal=4)
    after = {call["id"]: call for call in exported(server)}
    assert {id for id in before if after[id] != before[id]} == {"mended", "tokens", "unreadable"}
    assert after["tokens"] == before["tokens"] | {"input_tokens": 333444}
    assert judge.calls[paid:] == ["mended"]
    assert run(server, "reread", "--agent", "support").stdout.startswith("Of 6 calls, 0 will change.")
    assert run(server, "reread", "--before", "2001-01-01").stdout.startswith("Of 0 calls")
    assert "--since: 'May' is not a date" in run(server, "reread", "--since", "May").stderr


def test_a_request_waits_for_a_leader_and_only_a_finished_preview_can_be_applied(server, clickhouse_url):
    def restart(analyzer):
        server.stop()
        server.env["GOAL_ANALYZER"] = analyzer
        server.start()

    def start(mutation, **arguments):
        return mutate(server, mutation, "reread { id }", **arguments)["id"]

    def status(id):
        return server.gql("query($id: ID) { reread(id: $id) { status } }", id=id)["status"]

    server.send(report("call"))
    server.await_session("call")
    misread(clickhouse_url, "call", "Hello", "YES")
    finished = start("rereadPreview", agentId="support")
    until(lambda: status(finished) == "FINISHED")
    restart("off")

    replaced, waiting = start("rereadPreview", agentId="support"), start("rereadPreview", agentId="support")
    assert status(replaced) == "CANCELLED"
    assert "CONFLICT" in mistake(server, "rereadApply", previewId=waiting)
    start("rereadCancel", id=start("rereadApply", previewId=finished))
    applying = start("rereadApply", previewId=finished)
    assert "CONFLICT" in mistake(server, "rereadPreview", agentId="support")
    restart("inline")

    server.await_summary(metTotal=1)
    until(lambda: status(applying) == "FINISHED")
