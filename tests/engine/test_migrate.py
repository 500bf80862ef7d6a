import asyncio

from structlog.testing import capture_logs

from aftercall.clickhouse.engine import migrate
from tests.support.clickhouse import connect

SLOW = [
    "CREATE TABLE slow (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY a",
    "INSERT INTO slow VALUES (1, 1)",
    # The embedded engine waits for a rewrite, as this one is told to.
    "ALTER TABLE slow UPDATE b = b + sleepEachRow(2) WHERE 1 SETTINGS mutations_sync = 1",
]


def test_a_long_rewrite_tells_its_progress_while_its_statement_waits(clickhouse_url, monkeypatch):
    monkeypatch.setattr(migrate, "migrations", lambda: {"0001_slow": SLOW})
    monkeypatch.setattr(migrate, "_PROGRESS_SECONDS", 0.1)

    with connect(clickhouse_url, threads=2) as db, capture_logs() as logs:
        asyncio.run(migrate.apply(db, ["0001_slow"]))

    assert {"event": "upgrading the store", "migration": "0001_slow", "parts_left": 1, "log_level": "info"} in logs
