"""Applies every table's policy to some calls. Erasure and retention share this."""

from collections.abc import Collection

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.privacy import mutations
from aftercall.clickhouse.privacy.footprint import Footprint
from aftercall.clickhouse.privacy.mutations import one_of
from aftercall.clickhouse.privacy.policies import POLICIES, Erase

BATCH_CALLS = 50_000


async def remove(db: Database, calls: Footprint) -> None:
    """Takes the calls out of every answer. Run again, it finishes what a crash left."""
    await sessions.note_changed_days(db, ((key.agent_id, key.started_at) for key in calls.keys))
    for table, policy in POLICIES.items():
        if policy.erase is Erase.ROWS:
            await mutations.delete(db, table, *policy.rows_of(calls))
        elif policy.erase is Erase.ID:
            await mutations.blank(db, table, policy.id_column, *policy.rows_of(calls))


async def forget(db: Database, ids: Collection[str]) -> None:
    """The last rows of calls that were removed. They are found by id, since a write in flight may have lost its key."""
    for table, policy in POLICIES.items():
        if table == "sessions" or policy.erase is Erase.ROWS_LATER:
            await mutations.delete(db, table, one_of(policy.id_column, ids))
