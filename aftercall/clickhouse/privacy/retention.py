"""Deleting what is older than the user wants kept."""

from datetime import date, datetime

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.params import TIME
from aftercall.clickhouse.privacy import erasure
from aftercall.clickhouse.privacy.erasure import Erasure

_BATCH_CALLS = 50_000

OLD_PARTITIONS = """
    SELECT DISTINCT partition_id FROM system.parts
    WHERE database = currentDatabase() AND table = {table:String} AND active AND toDateOrNull(partition) < {day:Date}
"""
OLD_CALLS = f"SELECT id FROM sessions FINAL WHERE started_at < {{cutoff:{TIME}}} AND ended LIMIT {_BATCH_CALLS}"


async def expire_telemetry(db: Database, before: date) -> None:
    await db.insert("telemetry_expiry", [{"day": before}])
    for table in ("otel_traces", "otel_logs", "reports"):
        for id in await db.column("old_partitions", str, OLD_PARTITIONS, table=table, day=before):
            await db.execute("drop_partition", f"ALTER TABLE {table} DROP PARTITION ID '{int(id)}'")
    await erasure.delete(db, "trace_claims", "last_received_at < {day:Date}", day=before)


async def expire_calls(db: Database, cutoff: datetime) -> None:
    """As an erasure does, but their ids can be used again."""
    while ids := await db.column("old_calls", str, OLD_CALLS, cutoff=cutoff):
        await erasure.purge(db, [*map(Erasure, ids)], ban=False)
        await erasure.forget_keys(db, ids)
        # A verdict that landed meanwhile leaves a row with no key.
        await erasure.delete(
            db, "sessions", f"started_at < {{cutoff:{TIME}}} AND id IN {erasure.IDS}", cutoff=cutoff, ids=ids
        )
    await erasure.delete(
        db, "session_traces", f"session_id = trace_id AND last_received_at < {{cutoff:{TIME}}}", cutoff=cutoff
    )
    await erasure.rewrite_files(db)
