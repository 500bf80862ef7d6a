"""The one place where reads are narrowed to what their caller may see."""

from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import literal
from aftercall.clickhouse.figures import days, rollups
from aftercall.schema.calls.verdicts import MONITOR_PREFIX
from aftercall.schema.selection import Selection
from aftercall.schema.team import Caller

_TABLES = "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View'"
# They hold no counts, and figures would be wrong without them.
_BOOKKEEPING = ("session_keys", "outcome_declarations", "counted_until", "changed_days")


async def seen_by(db: Database, caller: Caller) -> Database:
    """To a caller that is held to one account, every table but those named here is empty, whatever the query."""
    if caller.account_id is None:
        return db
    its_calls = Selection(account_id=caller.account_id)
    its_slice = f"slice_key = '{rollups.ACCOUNT}' AND slice_value = {literal(caller.account_id)}"
    its_measures = (await days.of(db, its_calls)).parts(rollups.CALLS, "measures")
    # The engine refuses a UNION in a table's filter.
    has_judged = (f"concat('{MONITOR_PREFIX}', id) IN (SELECT arrayJoin(measures) FROM ({p}))" for p in its_measures)
    visible = {
        **dict.fromkeys(await db.column("tables", str, _TABLES), "0"),
        **dict.fromkeys(_BOOKKEEPING, "1"),
        **{rollup.by_slice.table: its_slice for rollup in rollups.ALL if rollup.by_slice},
        "sessions": where(its_calls),
        "monitors": " OR ".join(has_judged),
    }
    return db.held_to(caller.account_id, visible)
