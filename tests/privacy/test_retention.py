import asyncio
import os
from datetime import timedelta

import pytest

from aftercall.clickhouse.engine import row_versions
from aftercall.clickhouse.figures import recount
from aftercall.clickhouse.privacy import retention
from aftercall.schema.errors import Unavailable
from aftercall.schema.times import now
from tests.privacy.support import recordings, upload
from tests.support.api import ids
from tests.support.clickhouse import connect, query
from tests.support.samples import report
from tests.support.waiting import until

DAY = 86_400


def age_what_was_sent(server, url, days):
    """Arrival cannot be back-dated from outside."""
    then = f"toStartOfMinute(now()) - {days * DAY}"
    query(url, f"INSERT INTO reports SELECT * REPLACE ({then} AS received_at) FROM reports")
    query(url, "ALTER TABLE reports DELETE WHERE received_at >= yesterday() SETTINGS mutations_sync = 1")
    query(
        url,
        f"INSERT INTO session_traces SELECT * REPLACE ({then} AS first_received_at) FROM session_traces",
    )
    for file in recordings(server):
        os.utime(file, (0, file.stat().st_mtime - days * DAY))


def test_nothing_expires_by_default_and_telemetry_expires_apart_from_calls(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(report("old", "YES", started_ago=40 * DAY), report("recent", "YES", started_ago=10 * DAY))
    upload(server, "RM_voice", "Hello", b"sound")
    server.await_summary(sessionsTotal=3)
    age_what_was_sent(server, clickhouse_url, days=10)

    def restart(**settings):
        server.stop()
        server.env.update(settings)
        server.start()

    restart()
    assert query(clickhouse_url, "SELECT count() FROM reports") == "3"

    restart(AFTERCALL_TELEMETRY_RETENTION_DAYS="7")
    until(lambda: query(clickhouse_url, "SELECT count() FROM reports") == "0" and not recordings(server))
    server.send({"id": "recent", "agent_id": "support"}, report("new"))
    server.await_summary(sessionsTotal=4, metTotal=2)
    assert len(server.session("recent")["transcript"]) == 2

    restart(AFTERCALL_CALL_RETENTION_DAYS="30")
    server.await_summary(sessionsTotal=3, metTotal=1)
    assert server.session("old") == {}
    until(lambda: query(clickhouse_url, "SELECT count() FROM session_keys WHERE id = 'old'") == "0")
    assert query(clickhouse_url, "SELECT count(), countIf(session_id = '') FROM judge_requests FINAL") == "4\t1"


def test_a_call_that_is_deleted_before_its_marks_are_read_does_not_come_back_empty(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url, GOAL_ANALYZER="off", AFTERCALL_IDLE_SECONDS=1)
    server.send(report("deleted"))
    record = {"body": {"stringValue": "Hi"}, "attributes": [{"key": "session.id", "value": {"stringValue": "logged"}}]}
    assert server.http("/v1/logs", {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}).status == 200
    server.stop()
    query(clickhouse_url, "TRUNCATE TABLE reports")
    server.env["GOAL_ANALYZER"] = "inline"
    server.start()

    server.await_session("logged", "NO_TRANSCRIPT")
    assert ids(server.gql("{ sessions { nodes { id } } }")) == ["logged"]


def test_an_outcome_is_counted_after_its_calls_telemetry_has_expired(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(report("old", "YES", started_ago=90 * DAY))
    before = server.await_session("old")
    age_what_was_sent(server, clickhouse_url, days=90)
    server.stop()
    server.env["AFTERCALL_TELEMETRY_RETENTION_DAYS"] = "7"
    server.start()
    until(lambda: query(clickhouse_url, "SELECT count() FROM reports") == "0")

    def booked():
        found = server.gql('{ measure(measure: {outcomeName: "booked"}) { summary { count mean } } }')
        return found and found["summary"]

    assert server.http("/v1/outcomes", {"session_id": "old", "name": "booked", "value": True}).status == 200

    until(lambda: booked() == {"count": 1, "mean": 1})
    assert server.session("old") == before
    assert server.gql("{ unmatchedOutcomes { name } }") == []

    # A late piece rebuilds the call from what is stored, and must keep the outcome.
    server.send({"id": "old", "agent_id": "support", "account_id": "late"})
    server.await_session("old", accountId="late", transcript=before["transcript"])
    assert (booked(), judge.calls) == ({"count": 1, "mean": 1}, ["old"])


def test_retention_that_stops_half_way_leaves_no_stale_totals(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(*(report(f"c{age}", started_ago=(age + 0.5) * DAY) for age in range(6)))
    until(lambda: server.gql("{ statusCounts { pending } }")["pending"] == 6)
    server.stop()
    server.env["GOAL_ANALYZER"] = "off"
    server.start()
    versions = row_versions.of_term(99)

    async def count_days():
        await recount.refresh(db, await recount.plan(db), lambda: next(versions))

    with connect(clickhouse_url) as db:
        asyncio.run(count_days())
        assert query(clickhouse_url, "SELECT sum(pending) FROM daily_calls FINAL") == "6"
        db.permitted = lambda: query(clickhouse_url, "SELECT count() FROM sessions FINAL") == "6"
        with pytest.raises(Unavailable):
            asyncio.run(retention.expire_calls(db, now() - timedelta(days=2)))
        assert server.gql("{ statusCounts { total } }")["total"] == 2

        db.permitted = lambda: True
        asyncio.run(count_days())
        assert query(clickhouse_url, "SELECT sum(pending) FROM daily_calls FINAL") == "2"
