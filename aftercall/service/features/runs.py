"""Judging in bulk: choosing the calls, previewing the cost, starting a run and following it."""

from dataclasses import astuple, dataclass
from datetime import datetime
from hashlib import sha256

from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.work import failure_causes, jobs, judging, lease, rejudging, run_results, runs
from aftercall.clickhouse.work.runs import Candidate, RunPlan
from aftercall.judge import prompt
from aftercall.judge.provider import CHARACTERS_PER_TOKEN
from aftercall.schema.calls.session import SessionStatus
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.jobs import Run, RunKind
from aftercall.schema.measures import Measure, MeasureKind
from aftercall.schema.opaque import fingerprint
from aftercall.schema.selection import Selection
from aftercall.service.calls import agent_goals, sessions
from aftercall.service.checks import LONGEST_GOAL, checked_text, found
from aftercall.service.context import Context, batched, once
from aftercall.service.features import confirmation
from aftercall.service.features.costs import Cost, tokens_in
from aftercall.service.features.scopes import Scope

_TOKENS_PER_QUESTION = 50  # a typical goal, with its key and its part of the schema
_TOKENS_PER_ANSWER = 150  # until this judge has answered some
_MOST_RECENT = 10

load = once(runs.load)
result = batched(run_results.load)
causes_of_failure = once(failure_causes.of)
latest = batched(runs.latest)
missing = once(runs.missing)
backlog = once(jobs.backlog)
count_waiting = once(runs.count_waiting)
spent_today = once(judging.spent_today)
leader_state = once(judging.state)


@dataclass(frozen=True, slots=True, kw_only=True)
class Preview(Cost):
    id: str
    calls: int
    judge_runs: int


@dataclass(frozen=True, slots=True)
class Options:
    """Of a re-judge. `rejudging.Request` says what each means."""

    description: str = ""
    judged_before: datetime | None = None
    when: str | None = None


async def leader(context: Context) -> str | None:
    if not context.settings.clickhouse_url:
        return "this process"
    return term.owner if (term := await once(lease.leader)(context)) else None


async def paused_reason(context: Context) -> str:
    if not await leader(context):
        return "No analyzer is running. Start `aftercall worker`."
    return (await leader_state(context)).paused_reason


async def active(context: Context) -> list[Run]:
    return [run for run in await once(runs.active_or_recent)(context) if run.remaining]


async def recent(context: Context) -> list[Run]:
    return [run for run in await once(runs.active_or_recent)(context) if not run.remaining][:_MOST_RECENT]


async def require_judge(context: Context) -> None:
    if not (await leader_state(context)).judge_model:
        raise Invalid("No judge is configured. Set OPENAI_API_KEY and restart.", code=Mistake.NO_JUDGE)


async def tokens_per_answer(context: Context) -> float:
    return await once(judging.output_tokens_per_question)(context) or _TOKENS_PER_ANSWER


async def preview(context: Context, plan: RunPlan) -> Preview:
    def questions(call: Candidate) -> int:
        return max(call.own_questions, sum(measure.needs_model for measure in plan.lacked_by(call)))

    def characters(call: Candidate) -> int:
        instructions = sum(
            len(m.monitor.check.instructions + m.monitor.check.when) for m in plan.lacked_by(call) if m.monitor
        )
        return call.transcript_bytes + instructions + sum(len(goal.question) for goal in call.goals)

    paid = [call for call in plan.calls if plan.needs_model(call)]
    asked = sum(map(questions, paid))
    framing = len(paid) * tokens_in(prompt.build([], {})) + asked * _TOKENS_PER_QUESTION
    per_answer = await tokens_per_answer(context)
    model = (await leader_state(context)).judge_model
    return Preview(
        id=confirmation.preview_id(plan, model),
        calls=len(plan.calls),
        judge_runs=plan.verdicts,
        model_requests=len(paid),
        input_tokens=framing + sum(map(characters, paid)) // CHARACTERS_PER_TOKEN,
        output_tokens=round(asked * per_answer),
        judge_model=model,
    )


async def start(
    context: Context,
    kind: RunKind,
    subject: str,
    plan: RunPlan,
    preview_id: str | None = None,
    calls: Selection | None = None,
) -> Run | None:
    """None when nothing is missing. Asking for the same while its run is under way gives that run, not a second one.

    `calls` is the user's filter, if there is one.
    """
    request = fingerprint(preview_id, calls, [(measure.key, measure.question) for measure in plan.measures])
    async with context.alone("runs"):
        for run in await active(context):
            if (run.kind, run.subject, run.request) == (kind, subject, request):
                return run
        if preview_id is not None:
            plan = confirmation.held_to(preview_id, plan, (await leader_state(context)).judge_model)
        if not plan.calls:
            return None
        if any(map(plan.needs_model, plan.calls)):
            await require_judge(context)
        run = await runs.start(context.db, kind, subject, plan, request=request)
    context.note(calls=run.total)
    context.service.work_queued()
    return run


async def cancel(context: Context, id: str) -> Run:
    run = found(await load(context, id), "run", "id")
    context.note(calls=run.remaining)
    return await runs.cancel(context.db, run)


async def waiting_calls(context: Context) -> RunPlan:
    return await once(runs.unqueued)(context, Selection(), SessionStatus.PENDING)


async def judge_waiting(context: Context, preview_id: str | None) -> Run | None:
    return await start(context, RunKind.WAITING, "", await waiting_calls(context), preview_id)


async def failed_calls(context: Context, calls: Selection) -> RunPlan:
    return await once(runs.unqueued)(context, calls, SessionStatus.FAILED)


async def retry_failed(context: Context, calls: Selection, preview_id: str | None) -> Run | None:
    (subject,) = calls.agent_ids or ("",)
    context.note(subject_id=subject)
    return await start(context, RunKind.RETRY, subject, await failed_calls(context, calls), preview_id, calls)


async def retry_one(context: Context, id: str) -> Run | None:
    call = found(await sessions.load(context, id), "call", "id")
    if call.status is not SessionStatus.FAILED:
        raise Invalid("Only a failed call can be retried, and this one is not failed now.", "id", code=Mistake.CONFLICT)
    if call.fault:
        raise Invalid(f"Judging again cannot help. {call.fault}", "id", code=Mistake.CONFLICT)
    plan = await runs.unqueued(context.db, Selection(agent_ids=(call.agent_id,), session_ids=(id,)), call.status)
    context.note(session_id=id)
    # A run outlives an erasure, so it must not hold the id.
    return await start(context, RunKind.RETRY, sha256(id.encode()).hexdigest(), plan)


async def stale_calls(context: Context, scope: Scope, options: Options) -> RunPlan:
    """The calls whose verdicts a re-judge would replace."""
    description = checked_text(options.description, LONGEST_GOAL, "options", "description", required=False)
    when = options.when and checked_text(options.when, LONGEST_GOAL, "options", "when", required=False)
    if (description or when is not None) and not (scope.chosen and scope.chosen.kind is MeasureKind.GOAL):
        raise Invalid("A new wording needs a goal.", "options", "description" if description else "when")
    if scope.chosen and not scope.chosen.needs_model:
        raise Invalid("A rule uses no model. After changing it, evaluate its missing calls.", "scope", "monitorId")
    known = () if scope.chosen else (await once(monitors.current)(context)).values()
    measures = [Measure.of_monitor(m) for m in known if m.enabled and m.needs_model] + [*filter(None, [scope.chosen])]
    request = rejudging.Request(
        scope.asked_for, tuple(measures), not scope.chosen, description, when, options.judged_before
    )
    return await once(rejudging.select)(context, request, prompt.VERSION)


async def rejudge(context: Context, scope: Scope, options: Options, preview_id: str | None) -> Run | None:
    """A new wording also replaces that of a goal which is set on the agent, or its next calls would get the old one."""
    plan = await stale_calls(context, scope, options)
    subject = fingerprint(scope.topic, *astuple(options))
    run = await start(context, RunKind.REJUDGE, subject, plan, preview_id, scope.calls)
    wording = {"description": options.description.strip() or None, "when": options.when and options.when.strip()}
    if changed := {part: text for part, text in wording.items() if text is not None}:
        agent_ids = scope.calls.agent_ids or sorted({call.agent_id for call in plan.calls})
        await agent_goals.reword(context, agent_ids, scope.measure.name, changed)
    if scope.chosen:
        context.note(subject_id=scope.chosen.key, subject_name=scope.chosen.name)
    return run
