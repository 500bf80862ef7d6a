"""Reads the calls of some prompt versions as rows of `ALIKE`, each of which stands for one call or for many."""

from dataclasses import replace

from aftercall.clickhouse.calls.selection import has_version, where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.figures import days
from aftercall.clickhouse.figures.rollups import ALIKE, LIKENESS
from aftercall.schema.selection import Selection

ONE_CALL = """
    WITH toDate(started_at) AS day, 1 AS calls, started_at AS first_call, started_at AS last_call, [0.] AS squares
"""
"""With these, a row of `sessions` reads as one of `ALIKE`. One call's squares follow from its values."""
_COLUMNS = ", ".join(["agent_id", "day", *(name for name in ALIKE.columns if name != LIKENESS)])


async def source(db: Database, calls: Selection) -> str | None:
    """A subquery for those of the calls that count. None if no stored day can serve them, as for one account."""
    if not (versions := calls.versions):
        return None
    agent_ids = {version.agent_id for version in versions}
    if calls.agent_ids is not None:
        agent_ids &= {*calls.agent_ids}
    chosen = await days.of(db, replace(calls, agent_ids=tuple(sorted(agent_ids)), versions=None, counted=False))
    if chosen.slice or not chosen.are_stored:
        return None
    chosen = await chosen.without_unsliced(db, f"slice_key = '{LIKENESS}'")
    unstored = f"{where(replace(calls, counted=True))} AND {chosen.unstored()}"
    return f"""(
        SELECT {_COLUMNS} FROM {ALIKE.table} FINAL WHERE {chosen.stored()} AND {has_version(versions)}
        UNION ALL ({ONE_CALL} SELECT {_COLUMNS} FROM sessions FINAL WHERE {unstored})
    )"""
