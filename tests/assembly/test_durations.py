"""A call that lacks a start or an end has no duration anywhere."""

import csv

from tests.support.api import add_monitor, look_up
from tests.support.clickhouse import query
from tests.support.samples import ago, report

DAY = 86_400


def test_an_unknown_duration_is_neither_zero_nor_the_time_until_arrival(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    add_monitor(server, "support", "RULE", rule={"kind": "DURATION_OVER", "limit": 10})
    times = {
        "timed": {"started_at": "2026-01-01T09:00:00Z", "ended_at": "2026-01-01T09:00:30Z"},
        "no-end": {"started_at": ago(185 * DAY), "ended_at": None},
        "no-start": {"started_at": None, "ended_at": ago(-3_600)},
        "neither": {"started_at": None, "ended_at": None},
    }

    server.send(*(report(id, goals=(), **given) for id, given in times.items()))

    server.await_summary(sessionCount=4)
    for id in times:
        server.await_session(id)
        duration, flagged = (30_000, 1) if id == "timed" else (None, None)
        found = look_up(server, "session", id, "durationMs monitorVerdicts { value }")
        assert found == {"durationMs": duration, "monitorVerdicts": [{"value": flagged}]}
    assert look_up(server, "agent", "support", "activity { meanDurationMs }")["activity"]["meanDurationMs"] == 30_000
    rows = csv.DictReader(server.http("/api/export?format=csv").body.decode("utf-8-sig").splitlines())
    assert {row["id"]: row["duration_ms"] for row in rows} == dict.fromkeys(times, "") | {"timed": "30000"}
    assert query(clickhouse_url, "SELECT count(duration_ms), avg(duration_ms) FROM calls") == "1\t30000"
