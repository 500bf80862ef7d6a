"""Counts and sums for the rows of an experiment. One scan serves them all, so their numbers agree with each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from aftercall.clickhouse.calls.conditions import CallFilter, Measure, Params, State, has_version
from aftercall.clickhouse.engine.database import Database
from aftercall.schema.experiments import VersionKey
from aftercall.schema.monitors import Monitor


@dataclass(frozen=True, slots=True)
class Tally:
    """The calls of one UTC day that stand alike with one subject."""

    subject: int
    """Its place in the list that was asked for. One past the last is the call as a whole, at its worst state."""
    state: State
    in_arm_b: bool
    agent: str
    judge: str
    day: date
    calls: int
    total: float
    squares: float
    first_call: datetime
    last_call: datetime


async def tally(
    db: Database, subjects: Sequence[Monitor | str], calls: CallFilter, arm_b: Sequence[VersionKey]
) -> list[Tally]:
    bind = Params()
    measures = [Measure.of(subject, bind) for subject in subjects]
    states = [measure.state for measure in measures]
    judges = [measure.judge for measure in measures]
    sql = f"""
        SELECT subject, state, in_arm_b, agent, judge, day, count() AS calls, sum(value) AS total,
            sum(value * value) AS squares, min(started_at) AS first_call, max(started_at) AS last_call
        FROM (
            SELECT {has_version(arm_b, bind)} AS in_arm_b, agent_id AS agent, started_at,
                toDate(started_at) AS day, [{", ".join([*states, f"greatest({', '.join([*states, '1'])})"])}] AS states,
                [{", ".join([*(measure.value for measure in measures), "0"])}] AS scores,
                [{", ".join([*judges, "toString(0)"])}] AS judges
            FROM sessions FINAL WHERE {replace(calls, counted=True).sql(bind)}
        )
        ARRAY JOIN states AS state, scores AS value, judges AS judge, range({len(subjects) + 1}) AS subject
        WHERE state != {State.INELIGIBLE}
        GROUP BY subject, state, in_arm_b, agent, judge, day ORDER BY day
    """
    return await db.scan("tallies", Tally, sql, **bind.bound)
