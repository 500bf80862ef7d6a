"""What a job still has to ask, and what the result of asking does to the call and the job. No I/O."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta

from aftercall.judge import rules
from aftercall.judge.errors import JudgeError, NotStored, Paused, Refused, Throttled
from aftercall.judge.provider import Usage
from aftercall.judge.tries import INTERRUPTED, Tries
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.session import Session, SessionStatus
from aftercall.schema.calls.verdicts import MONITOR_PREFIX, Verdict
from aftercall.schema.features.jobs import MAX_ATTEMPTS, Ending, Job
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.times import EPOCH, now, to_milliseconds

Questions = list[Goal | Monitor]
_REJUDGING_FAILED = "Re-judging failed."


@dataclass(slots=True)
class Attempt:
    """One try at a job, and what came of it."""

    job: Job
    """As `claim` gave it, so with this attempt counted."""
    asked_about: Session | None = None
    """None when no request was needed."""
    verdicts: list[Verdict] = field(default_factory=list)
    error: JudgeError | None = None
    spent: list[Usage] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Settlement:
    session: Session | None
    job: Job
    ending: Ending
    """How the job ended. It has no meaning until the job is done."""


def claim(job: Job, session: Session | None, monitors: Mapping[str, Monitor]) -> tuple[Attempt, Questions]:
    """Begins an attempt. With no questions, no request is to be sent and it is ready to settle."""
    if not (session and (asked := questions(job, session, monitors))):
        return Attempt(job), []
    retrying = session.judge_error and not (session.given_up_at or session.judge_error.startswith(_REJUDGING_FAILED))
    if retrying and not job.replaces:
        # Two jobs for a call share its attempts.
        job = replace(job, attempts=max(job.attempts, session.attempts))
    if job.attempts >= MAX_ATTEMPTS:
        return Attempt(job, session, error=JudgeError(INTERRUPTED)), []
    return Attempt(replace(job, attempts=job.attempts + 1), session), asked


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
    attempt: Attempt, session: Session | None, monitors: Mapping[str, Monitor], sweep_seconds: float
) -> Settlement:
    job = attempt.job
    if session is None:
        return Settlement(None, replace(job, done=True), Ending.SKIPPED)
    if attempt.spent:
        session = replace(
            session,
            judge_input_tokens=session.judge_input_tokens + sum(usage.input_tokens for usage in attempt.spent),
            judge_output_tokens=session.judge_output_tokens + sum(usage.output_tokens for usage in attempt.spent),
        )
    if isinstance(attempt.error, NotStored):  # a rule's verdict may be the cause, so none is added
        return _after_error(attempt.error, job, session, monitors, sweep_seconds)
    if not job.replaces:
        session = rules.apply(session, _lacking(job, session, monitors))
    # A late piece may have changed the transcript while the request was out. Then its answer is void.
    void = attempt.asked_about and not (session.judgeable and session.digest == attempt.asked_about.digest)
    if attempt.asked_about and not void:
        if attempt.error:
            return _after_error(attempt.error, job, session, monitors, sweep_seconds)
        if job.replaces:
            return Settlement(_rejudged(session, attempt), replace(job, done=True), Ending.JUDGED)
        session = session.with_verdicts(attempt.verdicts)
        session = replace(session, attempts=job.attempts, judge_error="", given_up_at=None)
    job = replace(job, attempts=0, not_before=EPOCH, done=not questions(job, session, monitors))
    return Settlement(session, job, Ending.SKIPPED if void else _ending_without_error(job, session))


def _ending_without_error(job: Job, session: Session) -> Ending:
    if not session.judgeable:
        return Ending.SKIPPED
    if job.replaces:
        asked = {*(goal.key for goal in job.goals), *(MONITOR_PREFIX + id for id in job.monitor_ids)}
        renewed = any(v.measure in asked and v.judged_at > job.replaces for v in session.verdicts)
        return Ending.JUDGED if renewed else Ending.SKIPPED
    return Ending.FAILED_ELSEWHERE if job.needs_model and session.status is SessionStatus.FAILED else Ending.JUDGED


def _to_ask_again(job: Job, replaces: datetime, session: Session, monitors: Mapping[str, Monitor]) -> Questions:
    """A verdict newer than the one that the job set out to replace is already paid for."""
    chosen: Questions = [*job.goals, *(monitors[id] for id in job.monitor_ids if id in monitors)]
    return [
        one
        for one in chosen
        if (old := session.verdict_on(one.key)) and (old.judged_at <= replaces or old.question != one.question)
    ]


def _rejudged(session: Session, attempt: Attempt) -> Session:
    """A goal takes its new wording only together with its new verdict, so it is never without one."""
    wordings = {verdict.measure: verdict.question for verdict in attempt.verdicts}
    goals = tuple(Goal.worded(goal.name, wordings.get(goal.key, goal.question), goal.source) for goal in session.goals)
    session = replace(session, goals=goals).with_verdicts(attempt.verdicts)
    return session if session.given_up_at else replace(session, attempts=attempt.job.attempts, judge_error="")


def _after_error(
    error: JudgeError, job: Job, session: Session, monitors: Mapping[str, Monitor], sweep_seconds: float
) -> Settlement:
    # The attempt was counted in advance, and only the rule says whether this error costs one.
    tries = Tries(max(job.attempts - 1, 0), job.throttles, job.lone_throttles).after(error)
    job = replace(job, **asdict(tries), done=tries.used_up or isinstance(error, Refused))
    if not isinstance(error, Paused):
        throttled = isinstance(error, Throttled) and tries.throttle_wait(error, sweep_seconds)
        job = replace(job, not_before=now() + timedelta(seconds=throttled or sweep_seconds * tries.attempts))
    reason = "" if isinstance(error, Paused) else tries.explain(error)
    if job.replaces:
        # The old verdicts are kept. A call that had failed before keeps its own reason.
        if reason and not session.given_up_at:
            session = replace(session, judge_error=f"{_REJUDGING_FAILED} {reason}")
    else:
        session = replace(session, attempts=job.attempts, judge_error=reason or session.judge_error, given_up_at=None)
        if job.done:
            session = _given_up(job, session, monitors)
    return Settlement(session, job, error.ending)


def _given_up(job: Job, session: Session, monitors: Mapping[str, Monitor]) -> Session:
    failed = {monitor.id for monitor in _lacking(job, session, monitors)}
    return replace(
        session,
        given_up_at=to_milliseconds(now()),
        monitor_ids=tuple(sorted(failed.union(session.monitor_ids))),
        verdicts=tuple(v for v in session.verdicts if v.is_on_goal or v.name not in failed),
    )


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
