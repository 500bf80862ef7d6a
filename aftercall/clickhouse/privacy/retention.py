"""Deleting what is older than the user wants kept."""

from datetime import date, datetime

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.clickhouse.privacy import footprint, mutations, removal
from aftercall.clickhouse.privacy.policies import POLICIES, Expire

OLD_PARTITIONS = """
    SELECT DISTINCT partition_id FROM system.parts
    WHERE database = currentDatabase() AND table = {table:String} AND active AND toDateOrNull(partition) < {day:Date}
"""
OLD_CALLS = f"SELECT id FROM sessions FINAL WHERE started_at < {{cutoff:{TIME}}} AND ended LIMIT {removal.BATCH_CALLS}"


async def expire_telemetry(db: Database, before: date) -> None:
    try:
        await db.insert("telemetry_expiry", [{"day": before}])
    finally:
        # Dropping needs no room, and on a full disk it makes the room that the insert needs on its next try.
        for table in _tables(Expire.BY_DAY_OF_ARRIVAL):
            for id in await db.column("old_partitions", str, OLD_PARTITIONS, table=table, day=before):
                await db.execute("drop_partition", f"ALTER TABLE {table} DROP PARTITION ID '{int(id)}'")
    for table in _tables(Expire.BY_LAST_ARRIVAL):
        await mutations.delete_where(db, table, f"last_received_at < {literal(before, 'Date')}")


async def expire_calls(db: Database, cutoff: datetime) -> None:
    """As an erasure does, but their ids can be used again. No count of the stored days may run meanwhile."""
    while ids := await db.column("old_calls", str, OLD_CALLS, cutoff=cutoff):
        calls = await footprint.find(db, ids)
        await removal.remove(db, calls)
        await removal.forget(db, calls.all_ids)
    # Every call that these sampled has expired, and the names of their reasons may retell one.
    await mutations.delete_where(db, "reason_analyses", f"created_at < {literal(cutoff, TIME)}")
    await mutations.delete_where(db, "unmatched_outcomes", f"received_at < {literal(cutoff, TIME)}")
    unclaimed_traces = f"session_id = trace_id AND last_received_at < {literal(cutoff, TIME)}"
    await mutations.delete_where(db, "session_traces", unclaimed_traces)


def _tables(expire: Expire) -> list[str]:
    return [table for table, policy in POLICIES.items() if policy.expire is expire]
