"""Analyses of why calls fail: the API asks here, and the leader fills them in."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from aftercall.clickhouse.engine.database import Database, columns_of
from aftercall.clickhouse.engine.row_versions import BELOW_EVERY_LEADER
from aftercall.schema.features.reasons import UNSORTED, Analysis

SELECT = f"SELECT {columns_of(Analysis)} FROM reason_analyses FINAL"
RUNNING = f"{SELECT} WHERE status = 'RUNNING' ORDER BY created_at, id"
LATEST = f"""
    {SELECT} WHERE topic = {{topic:String}} AND (status = 'FINISHED' OR NOT {{finished:Bool}})
    ORDER BY created_at DESC, id DESC LIMIT 1
"""

LINES = """
    SELECT session_id, started_at, place, group_number, reason FROM reason_lines FINAL
    WHERE analysis_id = {id:String} ORDER BY place
"""

# Only rows that still exist are rewritten, so a call that has expired meanwhile does not come back.
SORT = f"""
    INSERT INTO reason_lines (analysis_id, session_id, started_at, place, group_number, reason, version)
    SELECT analysis_id, session_id, started_at, place, group_number,
        transform(session_id, {{ids:Array(String)}}, {{reasons:Array(Int8)}}, toInt8({UNSORTED})), {{version:UInt64}}
    FROM reason_lines FINAL WHERE analysis_id = {{id:String}} AND session_id IN {{ids:Array(String)}}
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    session_id: str
    started_at: datetime
    place: int
    """In the random order."""
    group_number: int
    """From 1, or 0 for a call in none of the groups."""
    reason: int = UNSORTED


async def start(db: Database, analysis: Analysis, lines: Sequence[Line]) -> None:
    # The lines go first, so that the leader never sees an analysis with only some of them.
    await db.insert(
        "reason_lines", (asdict(line) | {"analysis_id": analysis.id, "version": BELOW_EVERY_LEADER} for line in lines)
    )
    await save(db, analysis, BELOW_EVERY_LEADER)


async def save(db: Database, analysis: Analysis, version: int) -> None:
    await db.insert("reason_analyses", [asdict(analysis) | {"version": version}])


async def sort(db: Database, id: str, reasons: Mapping[str, int], version: int) -> None:
    """`reasons` is by call."""
    if reasons:
        await db.execute("sort_lines", SORT, id=id, ids=[*reasons], reasons=[*reasons.values()], version=version)


async def load(db: Database, id: str) -> Analysis | None:
    return await db.first("analysis", Analysis, SELECT + " WHERE id = {id:String}", id=id)


async def latest(db: Database, topic: str, finished: bool = False) -> Analysis | None:
    return await db.first("latest_analysis", Analysis, LATEST, topic=topic, finished=finished)


async def running(db: Database) -> list[Analysis]:
    """Oldest first."""
    return await db.select("running_analyses", Analysis, RUNNING)


async def lines(db: Database, id: str) -> list[Line]:
    return await db.select("reason_lines", Line, LINES, id=id)
