"""Endings in a running server, and in a store from before they existed."""

import asyncio
import json
from contextlib import closing

from pydantic import HttpUrl

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.migrate import apply, migrations, upgrade
from aftercall.clickhouse.engine.server import ServerBackend
from tests.metrics.samples import TIMED, WORDS
from tests.support.api import ids
from tests.support.samples import report


def test_a_call_that_reached_nobody_is_counted_and_not_judged(serve, judge):
    server = serve(judge=judge)
    server.send(
        report("good", "YES", close_reason="user_hangup", cost_usd=0.25),
        report("late"),
        report("voicemail", "Leave a message", end_reason="not_reached"),
        report("busy", close_reason="dial_busy") | {"messages": []},
        report("timed", goals=()) | {"messages": TIMED},
    )
    server.await_summary(metTotal=1, unmetTotal=1)
    server.await_session("voicemail", "NOTHING_TO_JUDGE")
    server.await_session("busy", "NOTHING_TO_JUDGE")

    server.send({"id": "late", "agent_id": "support", "close_reason": "voicemail"})
    server.await_summary(metTotal=1, unmetTotal=0, completionRate=1)
    assert len(judge.requests) == 2
    listed = server.gql("{ sessions(filter: {endReasons: [NOT_REACHED]}) { nodes { id } } }")
    assert sorted(ids(listed)) == ["busy", "late", "voicemail"]
    exported = json.loads(server.http("/api/export?end_reason=caller-hung-up").body)
    assert (exported["id"], exported["end_reason"], exported["cost_usd"]) == ("good", "CALLER_HUNG_UP", 0.25)
    fields = "costUsd longestSilenceMs latencies { stage ms turn } transcript { startMs }"
    assert server.gql(f'{{ session(id: "timed") {{ {fields} }} }}') == {
        "costUsd": None,
        "longestSilenceMs": 2500,
        "latencies": [{"stage": "MODEL", "ms": 400, "turn": 3}],
        "transcript": [{"startMs": 0}, {"startMs": 1000}, {"startMs": 7500}],
    }


def test_stored_calls_get_their_end_reason_and_keep_their_verdicts(clickhouse_url):
    async def upgraded(db):
        await apply(db, [name for name in migrations() if name < "0035"])
        keys = [{"id": word, "agent_id": "a", "started_at": "2026-01-01 00:00:00"} for word in WORDS]
        rows = [key | {"close_reason": key["id"], "ended": True, "status": "PENDING"} for key in keys]
        next(row for row in rows if row["id"] == "Voicemail")["verdicts"] = [{"measure": "goal:refund", "value": 0}]
        await db.insert("session_keys", keys)
        await db.insert("sessions", rows)
        await upgrade(db)
        statuses = "SELECT toString(status) FROM sessions WHERE end_reason = 'NOT_REACHED' ORDER BY id"
        return await sessions.load(db, WORDS), await db.column("statuses", str, statuses)

    with closing(ServerBackend(HttpUrl(clickhouse_url))) as backend, closing(Database(backend, threads=1)) as db:
        calls, statuses = asyncio.run(upgraded(db))
    assert {word: call.end_reason for word, call in calls.items()} == WORDS
    assert [verdict.value for verdict in calls["Voicemail"].verdicts] == [0]
    assert statuses == ["JUDGED", *["NOTHING_TO_JUDGE"] * 3]
