"""The calls that failed one goal or raised one flag, and what the judge said of each."""

from collections.abc import Collection

from aftercall.clickhouse.calls.measures import failure_line
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.calls.sessions import HAS_ID
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import literal
from aftercall.schema.calls.verdicts import GOAL_PREFIX
from aftercall.schema.features.reasons import MAX_SAMPLE, FailedCall, Group
from aftercall.schema.measures import Measure
from aftercall.schema.selection import CallOutcome, Selection

MAX_VERSIONS = 20

_KEY = "agent_id, started_at, id"


async def by_version(db: Database, measure: Measure, calls: Selection, limit: int = MAX_VERSIONS) -> list[Group]:
    """The busiest versions, oldest first."""
    sql = f"""
        SELECT agent_id, label, judged, failures FROM (
            SELECT agent_id, prompt_version AS label, count() AS judged, min(started_at) AS first_call,
                countIf({where(Selection().having(CallOutcome.BAD, measure))}) AS failures
            FROM sessions FINAL WHERE {where(calls.having(CallOutcome.JUDGED, measure))} AND prompt_version != ''
            GROUP BY agent_id, label ORDER BY judged DESC, agent_id, label LIMIT {limit:d}
        ) ORDER BY first_call, agent_id, label
    """
    return await db.scan("failures_by_version", Group, sql)


async def latest(db: Database, measure: Measure, calls: Selection, limit: int) -> list[FailedCall]:
    return await _failures(db, measure, calls, "started_at DESC, id DESC", limit)


async def sample(db: Database, measure: Measure, calls: Selection) -> list[FailedCall]:
    """In a random order that is the same each time, so that a preview shows what a run will do."""
    return await _failures(db, measure, calls, "cityHash64(id), id", MAX_SAMPLE)


async def lines(db: Database, ids: Collection[str], key: str) -> dict[str, str]:
    """What the judge now says of each call, on the measure with that key. A call that has since passed is left out."""
    sql = f"SELECT id, {failure_line(key)} AS line FROM sessions FINAL WHERE {HAS_ID} AND line IS NOT NULL"
    return dict(await db.tuples("failure_lines", tuple[str, str], sql, ids=list(ids)))


async def still_failing(db: Database, ids: Collection[str], key: str) -> set[str]:
    """As the keys of `lines`, without reading any text."""
    value = f"verdicts.value[indexOf(verdicts.measure, {literal(key)})]"
    sql = f"SELECT id FROM sessions FINAL WHERE {HAS_ID} AND {value} = {int(not key.startswith(GOAL_PREFIX))}"
    return set(await db.column("still_failing", str, sql, ids=list(ids)))


async def _failures(db: Database, measure: Measure, calls: Selection, order: str, limit: int) -> list[FailedCall]:
    """Chooses the calls from narrow columns, and only then reads their text."""
    sql = f"""
        SELECT id, agent_id, prompt_version, started_at, {failure_line(measure.key)} AS line
        FROM sessions FINAL WHERE ({_KEY}) IN (
            SELECT {_KEY} FROM sessions FINAL WHERE {where(calls.having(CallOutcome.BAD, measure))}
            ORDER BY {order} LIMIT {limit:d}
        ) AND line IS NOT NULL ORDER BY {order}
    """
    return await db.scan("failures", FailedCall, sql)
