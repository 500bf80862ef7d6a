"""Judging that is queued in bulk: choosing its calls, starting it, following it and cancelling it."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from aftercall.clickhouse.calls.measures import measure_sql
from aftercall.clickhouse.calls.selection import where
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME, literal
from aftercall.clickhouse.engine.row_versions import ABOVE_EVERY_LEADER, BELOW_EVERY_LEADER
from aftercall.clickhouse.work import jobs
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.calls.verdicts import GOAL_PREFIX, MONITOR_PREFIX
from aftercall.schema.features.jobs import MAX_RUN_CALLS, Job, Run, RunKind
from aftercall.schema.measures import Measure, State
from aftercall.schema.selection import Selection
from aftercall.schema.times import now

NOT_QUEUED = "id NOT IN (SELECT session_id FROM jobs FINAL)"

RUNS = """
    SELECT id, kind, subject, request, created_at, total, cancelled, remaining FROM runs FINAL
    LEFT JOIN (SELECT toString(run_id) AS id, count() AS remaining FROM jobs FINAL GROUP BY id) AS queue USING id
"""
LATEST = f"{RUNS} WHERE subject IN {{subjects:Array(String)}} ORDER BY created_at DESC LIMIT 1 BY subject"
ACTIVE_OR_RECENT = f"""
    {RUNS} WHERE remaining > 0 OR created_at > now() - INTERVAL 7 DAY
    ORDER BY created_at DESC LIMIT 100 BY remaining > 0
"""
ONE = f"{RUNS} WHERE id = {{id:String}}"

CANCEL = f"""
    INSERT INTO jobs (run_id, session_id, version, done)
    SELECT run_id, session_id, {ABOVE_EVERY_LEADER}, 1 FROM jobs FINAL WHERE run_id = {{id:String}}
"""


@dataclass(frozen=True, slots=True)
class Candidate:
    id: str
    agent_id: str
    prompt_version: str
    started_at: datetime
    transcript_bytes: int
    own_questions: int
    """Its goals and monitors that have no verdict. They ride in the same request."""
    lacks: tuple[int, ...]
    """The places of the measures that it has no verdict for."""
    asked_again: tuple[tuple[str, str], ...] = ()
    """For a re-judge, the key of each measure and its question as it now is. `own_questions` then counts these."""
    replaces: datetime | None = None

    @property
    def goals(self) -> tuple[Goal, ...]:
        again = self.asked_again
        return tuple(Goal.worded(k.removeprefix(GOAL_PREFIX), new) for k, new in again if k.startswith(GOAL_PREFIX))

    @property
    def monitor_ids(self) -> tuple[str, ...]:
        return tuple(key.removeprefix(MONITOR_PREFIX) for key, _ in self.asked_again if key.startswith(MONITOR_PREFIX))


@dataclass(frozen=True, slots=True)
class RunPlan:
    """The calls that one run would judge, newest first."""

    calls: list[Candidate]
    measures: Sequence[Measure] = ()

    @property
    def verdicts(self) -> int:
        return sum(len(call.lacks) or call.own_questions for call in self.calls)

    def lacked_by(self, call: Candidate) -> list[Measure]:
        return [self.measures[place] for place in call.lacks]

    def needs_model(self, call: Candidate) -> bool:
        """Rules alone need no key, and do not set off the call's other questions."""
        return not call.lacks or any(measure.needs_model for measure in self.lacked_by(call))


async def missing(db: Database, calls: Selection, measures: Sequence[Measure]) -> RunPlan:
    """Calls that can be judged and lack a verdict on one of these. Those that have failed before come last."""
    if not measures:
        return RunPlan([])
    states = ", ".join(measure_sql(measure).state for measure in measures)
    lacks = f"arrayFilter((place, state) -> state >= {State.FAILED}, range({len(measures)}), [{states}])"
    return RunPlan(await _candidates(db, calls.of_agents_in(measures), "notEmpty(lacks)", lacks), measures)


async def unqueued(db: Database, calls: Selection, status: SessionStatus) -> RunPlan:
    """Calls in that status which no job is going to judge."""
    return RunPlan(await _candidates(db, replace(calls, statuses=(status,)), NOT_QUEUED))


async def count_waiting(db: Database) -> int:
    sql = f"SELECT countIf({NOT_QUEUED}) FROM sessions FINAL WHERE status = 'PENDING'"
    return (await db.column("waiting_calls", int, sql))[0]


async def catch_up(db: Database, keyless_since: datetime) -> None:
    """Queues the newest calls that ended while there was no key. Doing it twice queues the same ones."""
    waited = f"updated_at >= {literal(keyless_since, TIME)}"
    if found := await _candidates(db, Selection(statuses=(SessionStatus.PENDING,)), waited):
        # A subject of its own, so that confirming the rest is not taken for a second click on this run.
        await start(db, RunKind.WAITING, "first key", RunPlan(found), id=f"key-{keyless_since:%Y%m%d%H%M%S%f}")


async def start(db: Database, kind: RunKind, subject: str, plan: RunPlan, id: str = "", request: str = "") -> Run:
    run = Run(
        id=id or uuid.uuid4().hex, kind=kind, subject=subject, request=request, created_at=now(), total=len(plan.calls)
    )
    queued = [
        Job(
            run_id=run.id,
            session_id=call.id,
            agent_id=call.agent_id,
            started_at=call.started_at,
            queued_at=run.created_at,
            monitor_ids=call.monitor_ids or tuple(m.monitor.id for m in plan.lacked_by(call) if m.monitor),
            goals=call.goals,
            replaces=call.replaces,
            needs_model=plan.needs_model(call),
        )
        for call in plan.calls
    ]
    # The run goes first, so that no job is without a way to cancel it.
    await _save(db, run)
    await jobs.save(db, queued, BELOW_EVERY_LEADER)
    return replace(run, remaining=run.total)


async def cancel(db: Database, run: Run) -> Run:
    await db.execute("cancel_run", CANCEL, id=run.id)
    cancelled = replace(run, cancelled=run.cancelled + run.remaining, remaining=0)
    await _save(db, cancelled)
    return cancelled


async def load(db: Database, id: str) -> Run | None:
    return await db.first("run", Run, ONE, id=id)


async def latest(db: Database, subjects: Sequence[str]) -> dict[str, Run]:
    return {run.subject: run for run in await db.select("latest_runs", Run, LATEST, subjects=subjects)}


async def active_or_recent(db: Database) -> list[Run]:
    """Newest first."""
    return await db.select("runs", Run, ACTIVE_OR_RECENT)


async def _candidates(db: Database, calls: Selection, only: str, lacks: str = "[]") -> list[Candidate]:
    sql = f"""
        SELECT id, agent_id, prompt_version, started_at, transcript_bytes, {lacks} AS lacks,
            length(goals.name) + length(monitor_ids) - length(verdicts.value) AS own_questions
        FROM sessions FINAL WHERE {where(replace(calls, counted=True))} AND {only}
        ORDER BY status = 'FAILED', started_at DESC, id DESC LIMIT {MAX_RUN_CALLS}
    """
    return await db.scan("run_candidates", Candidate, sql)


async def _save(db: Database, run: Run) -> None:
    await db.insert("runs", [{name: value for name, value in asdict(run).items() if name != "remaining"}])
