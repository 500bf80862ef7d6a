"""The calls that failed one goal or raised one flag, and what the judge said of each."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from aftercall.clickhouse.calls import days
from aftercall.clickhouse.calls.conditions import CallFilter, Params, has_version
from aftercall.clickhouse.calls.sessions import HAS_ID
from aftercall.clickhouse.calls.subjects import JudgedCalls
from aftercall.clickhouse.engine.database import Database
from aftercall.schema.experiments import Experiment
from aftercall.schema.reasons import MAX_SAMPLE, Group
from aftercall.schema.subjects import Subject, goal_key

MAX_VERSIONS = 20

_KEY = "agent_id, started_at, id"


@dataclass(frozen=True, slots=True)
class Failure:
    id: str
    agent_id: str
    prompt_version: str
    started_at: datetime
    line: str


@dataclass(frozen=True, slots=True)
class Counts:
    judged: int
    failures: int


@dataclass(frozen=True, slots=True)
class _Line:
    id: str
    line: str


async def count(db: Database, subject: Subject, calls: CallFilter) -> Counts:
    bind = Params()
    verdicts = (await days.of(db, calls)).verdicts(subject, bind, "said_yes", "judged")
    failed = "NOT said_yes" if isinstance(subject, str) else "said_yes"
    sql = f"SELECT sum(judged) AS judged, sumIf(judged, {failed}) AS failures FROM {verdicts}"
    return (await db.select("failure_counts", Counts, sql, **bind.bound))[0]


async def by_version(db: Database, subject: Subject, calls: CallFilter) -> list[Group]:
    """The busiest versions, oldest first."""
    bind = Params()
    judged = JudgedCalls.of(subject, calls, bind)
    sql = f"""
        SELECT agent_id, label, judged, failures FROM (
            SELECT agent_id, prompt_version AS label, count() AS judged, countIf({judged.failed}) AS failures,
                min(started_at) AS first_call
            FROM sessions FINAL WHERE {judged.where} AND prompt_version != ''
            GROUP BY agent_id, label ORDER BY judged DESC, agent_id, label LIMIT {MAX_VERSIONS}
        ) ORDER BY first_call, agent_id, label
    """
    return await db.scan("failures_by_version", Group, sql, **bind.bound)


async def by_arm(db: Database, subject: Subject, calls: CallFilter, experiment: Experiment) -> list[Group]:
    groups = []
    for arm in (experiment.arm_a, experiment.arm_b):
        bind = Params()
        judged = JudgedCalls.of(subject, calls, bind)
        sql = f"""
            SELECT '' AS agent_id, label, judged, failures FROM (
                SELECT {bind(arm.label)} AS label, count() AS judged, countIf({judged.failed}) AS failures
                FROM sessions FINAL WHERE {judged.where} AND {has_version(arm.versions, bind)}
            )
        """
        groups += await db.scan("failures_by_arm", Group, sql, **bind.bound)
    return groups


async def latest(db: Database, subject: Subject, calls: CallFilter, limit: int) -> list[Failure]:
    return await _failures(db, subject, calls, "started_at DESC, id DESC", limit)


async def sample(db: Database, subject: Subject, calls: CallFilter) -> list[Failure]:
    """In a random order that is the same each time, so that a preview shows what a run will do."""
    return await _failures(db, subject, calls, "cityHash64(id), id", MAX_SAMPLE)


async def lines(db: Database, ids: Collection[str], subject: str) -> dict[str, str]:
    """What the judge now says of each call. One that has since passed is left out. `subject` is a subject's key."""
    failed, line = (0, "what_went_wrong") if subject.startswith(goal_key("")) else (1, "reasoning")
    sql = f"""
        WITH indexOf(verdicts.measure, {{key:String}}) AS place
        SELECT id, verdicts.{line}[place] AS line FROM sessions FINAL
        WHERE {HAS_ID} AND verdicts.value[place] = {failed}
    """
    return {row.id: row.line for row in await db.select("failure_lines", _Line, sql, ids=list(ids), key=subject)}


async def _failures(db: Database, subject: Subject, calls: CallFilter, order: str, limit: int) -> list[Failure]:
    """Chooses the calls from narrow columns, and only then reads their text."""
    bind = Params()
    judged = JudgedCalls.of(subject, calls, bind)
    sql = f"""
        SELECT id, agent_id, prompt_version, started_at, {judged.line} AS line FROM sessions FINAL
        WHERE ({_KEY}) IN (
            SELECT {_KEY} FROM sessions FINAL WHERE {judged.where} AND {judged.failed} ORDER BY {order} LIMIT {limit:d}
        ) ORDER BY {order}
    """
    return await db.scan("failures", Failure, sql, **bind.bound)
