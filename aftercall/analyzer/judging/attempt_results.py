"""What a job still has to ask, and what the result of asking does to the call and the job. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from aftercall.analyzer.judging.gate import Paused
from aftercall.judge import rules
from aftercall.judge.errors import JudgeError, Refused, Throttled
from aftercall.judge.provider import Usage
from aftercall.schema.conversation import Goal
from aftercall.schema.jobs import MAX_ATTEMPTS, Job
from aftercall.schema.monitors import Monitor
from aftercall.schema.session import Session
from aftercall.schema.times import EPOCH, now, to_milliseconds
from aftercall.schema.verdicts import Verdict

Questions = list[Goal | Monitor]


@dataclass(slots=True)
class Outcome:
    job: Job
    """With this attempt counted."""
    asked_about: Session | None = None
    """None when no request was needed."""
    verdicts: list[Verdict] = field(default_factory=list)
    error: JudgeError | None = None
    spent: list[Usage] = field(default_factory=list)


def questions(job: Job, session: Session | None, monitors: Mapping[str, Monitor]) -> Questions:
    """What the model must be asked. Nothing, if another job has judged the call or given up on it meanwhile."""
    if not (job.needs_model and session and session.judgeable):
        return []
    if job.replaces:
        return _to_ask_again(job, job.replaces, session, monitors)
    if session.given_up_at and session.given_up_at >= job.queued_at and {*job.monitor_ids} <= {*session.monitor_ids}:
        return []
    return [*session.unjudged_goals, *(m for m in _lacking(job, session, monitors) if m.needs_model)]


def settle(
    outcome: Outcome, session: Session | None, monitors: Mapping[str, Monitor], sweep_seconds: float
) -> tuple[Session | None, Job]:
    job = outcome.job
    if session is None:
        return None, replace(job, done=True)
    if not job.replaces:
        session = rules.apply(session, _lacking(job, session, monitors))
    if outcome.spent:
        session = replace(
            session,
            judge_input_tokens=session.judge_input_tokens + sum(usage.input_tokens for usage in outcome.spent),
            judge_output_tokens=session.judge_output_tokens + sum(usage.output_tokens for usage in outcome.spent),
        )
    # A late piece may have changed the transcript while the request was out. Then its answer is void.
    if outcome.asked_about and session.judgeable and session.digest == outcome.asked_about.digest:
        if outcome.error:
            return _after_error(outcome.error, job, session, monitors, sweep_seconds)
        if job.replaces:
            return _rejudged(session, outcome), replace(job, done=True)
        session = session.with_verdicts(outcome.verdicts)
        session = replace(session, attempts=job.attempts, judge_error="", given_up_at=None)
    return session, replace(job, attempts=0, not_before=EPOCH, done=not questions(job, session, monitors))


def _to_ask_again(job: Job, replaces: datetime, session: Session, monitors: Mapping[str, Monitor]) -> Questions:
    """A verdict newer than the one that the job set out to replace is already paid for."""
    chosen: Questions = [*job.goals, *(monitors[id] for id in job.monitor_ids if id in monitors)]
    return [
        one
        for one in chosen
        if (old := session.verdict_on(one.key)) and (old.judged_at <= replaces or old.question != one.question)
    ]


def _rejudged(session: Session, outcome: Outcome) -> Session:
    """A goal takes its new wording only together with its new verdict, so it is never without one."""
    wordings = {verdict.measure: verdict.question for verdict in outcome.verdicts}
    goals = tuple(replace(goal, description=wordings.get(goal.key, goal.description)) for goal in session.goals)
    session = replace(session, goals=goals).with_verdicts(outcome.verdicts)
    return session if session.given_up_at else replace(session, attempts=outcome.job.attempts, judge_error="")


def _after_error(
    error: JudgeError, job: Job, session: Session, monitors: Mapping[str, Monitor], sweep_seconds: float
) -> tuple[Session, Job]:
    job = _next_try(error, job, sweep_seconds)
    if job.replaces:
        # The old verdicts stand. A call that had failed before keeps its own reason.
        quiet = session.given_up_at or isinstance(error, Paused)
        return session if quiet else replace(session, judge_error=f"Re-judging failed. {error}"), job
    session = replace(session, given_up_at=None)
    if isinstance(error, Paused):
        return session, job
    if isinstance(error, Throttled):
        return replace(session, judge_error=str(error)), job
    session = replace(session, attempts=job.attempts, judge_error=str(error))
    if not job.done:
        return session, job
    failed = {monitor.id for monitor in _lacking(job, session, monitors)}
    return replace(
        session,
        given_up_at=to_milliseconds(now()),
        monitor_ids=tuple(sorted(failed.union(session.monitor_ids))),
        verdicts=tuple(v for v in session.verdicts if v.is_on_goal or v.name not in failed),
    ), job


def _next_try(error: JudgeError, job: Job, sweep_seconds: float) -> Job:
    def wait(seconds: float) -> Job:
        return replace(job, not_before=now() + timedelta(seconds=seconds))

    if isinstance(error, Paused):
        return replace(job, attempts=job.attempts - 1)
    if isinstance(error, Throttled):
        seconds = max(error.wait_seconds, min(2 ** min(job.throttles, 20) / 2, sweep_seconds))
        return replace(wait(seconds), attempts=job.attempts - 1, throttles=job.throttles + 1)
    if job.attempts < MAX_ATTEMPTS and not isinstance(error, Refused):
        return wait(sweep_seconds * job.attempts)
    return replace(job, done=True)


def _lacking(job: Job, session: Session, monitors: Mapping[str, Monitor]) -> list[Monitor]:
    """The call's own monitors with no verdict, and the job's with none at their current revision."""
    answered = {(verdict.measure, verdict.question) for verdict in session.verdicts}
    known = (monitors[id] for id in dict.fromkeys(session.unjudged_monitor_ids + job.monitor_ids) if id in monitors)
    return [
        monitor
        for monitor in known
        if (monitor.key, monitor.question) not in answered
        and (monitor.id in session.monitor_ids or monitor.covers(session.agent_id))
    ]
