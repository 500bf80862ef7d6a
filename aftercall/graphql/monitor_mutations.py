"""Creating, changing and trying monitors."""

import asyncio
import time
import uuid
from dataclasses import replace

import strawberry

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.features import monitors as stored_monitors
from aftercall.clickhouse.work import judging, trials
from aftercall.graphql import runs
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.filters import SessionFilter
from aftercall.graphql.monitors import Monitor, missing_calls
from aftercall.graphql.runs import JudgeRun, JudgeRunPayload
from aftercall.graphql.user_errors import LONGEST_NAME, UserError, attempt, attempt_alone, checked_text, found
from aftercall.graphql.verdicts import MonitorVerdict
from aftercall.judge import rules
from aftercall.schema import monitors
from aftercall.schema.conversation import MAX_ID_BYTES, Role
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.jobs import RunKind
from aftercall.schema.monitors import Check, MonitorKind, RuleKind
from aftercall.schema.times import now, to_milliseconds

MAX_MONITORS = 200
MAX_MODEL_MONITORS = 30  # for one agent, since they share a request
_LONGEST_INSTRUCTIONS = 8_000
_MOST_PHRASES = 200
_MOST_AGENTS = 1_000
_WIDEST_SCALE = 1_000_000
_HIGHEST_LIMIT = 1_000_000


@strawberry.input
class RuleInput:
    kind: RuleKind
    phrases: list[str] | None = strawberry.field(default=None, description="PHRASE_SAID: any of these, in any case.")
    speaker: Role | None = strawberry.field(default=None, description="PHRASE_SAID: USER or ASSISTANT, else both.")
    tool_name: str | None = strawberry.field(default=None, description="TOOL_…: this tool, else any.")
    limit: float | None = strawberry.field(default=None, description="…_OVER: seconds, or a count of interruptions.")


@strawberry.input
class CheckInput:
    kind: MonitorKind
    instructions: str | None = strawberry.field(default=None, description="The problem to flag, or how to score.")
    scale_min: float | None = None
    scale_max: float | None = None
    rule: RuleInput | None = None


@strawberry.input
class MonitorCreateInput(CheckInput):
    name: str
    agent_ids: list[strawberry.ID] | None = strawberry.field(default=None, description="All agents when left out.")


@strawberry.input(description="What is left out stays as it is. A monitor's kind cannot change.")
class MonitorUpdateInput:
    name: str | None = None
    instructions: str | None = None
    scale_min: float | None = None
    scale_max: float | None = None
    rule: RuleInput | None = None
    agent_ids: strawberry.Maybe[list[strawberry.ID] | None] = strawberry.field(description="Null for all agents.")


@strawberry.type
class MonitorPayload:
    monitor: Monitor | None
    user_errors: list[UserError]


@strawberry.type
class MonitorTryPayload:
    verdict: MonitorVerdict | None
    user_errors: list[UserError]


def _payload(result: tuple[monitors.Monitor | None, list[UserError]]) -> MonitorPayload:
    return MonitorPayload(monitor=Monitor.of(result[0]) if result[0] else None, user_errors=result[1])


@strawberry.type
class MonitorMutations:
    @described
    async def monitor_create(self, info: Info, input: MonitorCreateInput) -> MonitorPayload:
        """It checks calls that end from now on."""
        return _payload(await attempt_alone(info, _create(info, input)))

    @described
    async def monitor_update(self, info: Info, id: strawberry.ID, input: MonitorUpdateInput) -> MonitorPayload:
        """Changing what it asks makes a new revision, and older verdicts stop counting."""
        return _payload(await attempt_alone(info, _update(info, id, input)))

    @described
    async def monitor_enable(self, info: Info, id: strawberry.ID) -> MonitorPayload:
        """Also brings it back from the archive."""
        return _payload(await attempt_alone(info, _switch(info, id, enabled=True, archived=False)))

    @described
    async def monitor_disable(self, info: Info, id: strawberry.ID) -> MonitorPayload:
        """Also brings it back from the archive."""
        return _payload(await attempt_alone(info, _switch(info, id, enabled=False, archived=False)))

    @described
    async def monitor_archive(self, info: Info, id: strawberry.ID) -> MonitorPayload:
        """Disables it and takes it off the list. Its verdicts and experiments stay."""
        return _payload(await attempt_alone(info, _switch(info, id, enabled=False, archived=True)))

    @described
    async def monitor_try(self, info: Info, session_id: strawberry.ID, input: CheckInput) -> MonitorTryPayload:
        """Runs a check on one stored call. The verdict is not kept with the call."""
        verdict, errors = await attempt(info, _try(info, session_id, input))
        return MonitorTryPayload(verdict=verdict, user_errors=errors)

    @described
    async def monitor_evaluate_missing(
        self, info: Info, id: strawberry.ID, filter: SessionFilter | None = None
    ) -> JudgeRunPayload:
        """Checks the newest 5,000 stored calls that lack its verdict."""

        async def start() -> JudgeRun | None:
            selection = await missing_calls(info, await _load(info, id), filter)
            return await runs.start(info, RunKind.MONITOR, id, selection)

        run, errors = await attempt_alone(info, start())
        return JudgeRunPayload(run=run, user_errors=errors)


async def _create(info: Info, input: MonitorCreateInput) -> monitors.Monitor:
    monitor = monitors.Monitor(
        id=uuid.uuid4().hex,
        revision=1,
        name=checked_text(input.name, LONGEST_NAME, "input", "name"),
        check=_check(input),
        agent_ids=_agent_ids(input.agent_ids),
        enabled=True,
        archived=False,
        created_at=to_milliseconds(now()),
    )
    return await _save(info, monitor)


async def _update(info: Info, id: str, input: MonitorUpdateInput) -> monitors.Monitor:
    monitor = await _load(info, id)
    old, scored = monitor.check, monitor.check.kind is MonitorKind.SCORE
    merged = CheckInput(
        kind=old.kind,
        instructions=old.instructions if input.instructions is None else input.instructions,
        scale_min=old.scale_min if scored and input.scale_min is None else input.scale_min,
        scale_max=old.scale_max if scored and input.scale_max is None else input.scale_max,
        rule=input.rule,
    )
    check = _check(merged, old.rule)
    changed = replace(
        monitor,
        name=checked_text(monitor.name if input.name is None else input.name, LONGEST_NAME, "input", "name"),
        check=check,
        revision=monitor.revision + (check != old),
        agent_ids=_agent_ids(input.agent_ids.value) if input.agent_ids else monitor.agent_ids,
    )
    return await _save(info, changed)


async def _switch(info: Info, id: str, *, enabled: bool, archived: bool) -> monitors.Monitor:
    return await _save(info, replace(await _load(info, id), enabled=enabled, archived=archived))


async def _load(info: Info, id: str) -> monitors.Monitor:
    return found((await stored_monitors.current(info.context.db)).get(id), "monitor", "id")


async def _save(info: Info, monitor: monitors.Monitor) -> monitors.Monitor:
    known = await stored_monitors.current(info.context.db) | {monitor.id: monitor}
    listed = [other for other in known.values() if not other.archived]
    if len(listed) > MAX_MONITORS:
        raise Invalid(f"There can be at most {MAX_MONITORS} monitors. Archive one first.", code=Mistake.CONFLICT)
    paid = [other for other in listed if other.enabled and other.needs_model]
    agents = {"", *(id for other in paid for id in other.agent_ids)}
    if any(sum(other.covers(id) for other in paid) > MAX_MODEL_MONITORS for id in agents):
        message = f"An agent can have at most {MAX_MODEL_MONITORS} enabled FLAG and SCORE monitors. Disable one first."
        raise Invalid(message, code=Mistake.CONFLICT)
    await stored_monitors.save(info.context.db, monitor)
    return monitor


async def _try(info: Info, session_id: str, input: CheckInput) -> MonitorVerdict:
    db, check = info.context.db, _check(input)
    call = found((await sessions.load(db, [session_id])).get(session_id), "call", "sessionId")
    if not call.turns:
        raise Invalid("This call has no transcript.", "sessionId")
    if check.rule:
        return MonitorVerdict.of(rules.verdict(monitors.Monitor.draft(check), call))
    if reason := (await judging.state(db)).paused_reason:
        raise Invalid(reason, code=Mistake.NO_JUDGE)
    id = await trials.ask(db, session_id, check)
    info.context.work_queued()
    deadline = time.monotonic() + info.context.settings.judge_timeout_seconds + 10
    while not (trial := await trials.finished(db, id)):
        if time.monotonic() > deadline:
            raise Invalid("The analyzer did not answer in time.", code=Mistake.NO_JUDGE)
        await asyncio.sleep(0.1)
    if not trial.verdict:
        raise Invalid(trial.error, code=Mistake.NO_JUDGE)
    return MonitorVerdict.of(trial.verdict)


def _check(input: CheckInput, kept_rule: monitors.Rule | None = None) -> Check:
    scored, is_rule = input.kind is MonitorKind.SCORE, input.kind is MonitorKind.RULE
    if not scored and (input.scale_min, input.scale_max) != (None, None):
        raise Invalid(
            "Only a SCORE monitor has a scale.", "input", "scaleMax" if input.scale_min is None else "scaleMin"
        )
    if is_rule:
        if not (rule := _rule(input.rule) if input.rule else kept_rule):
            raise Invalid("A RULE monitor needs a rule.", "input", "rule")
        return Check(kind=input.kind, rule=rule)
    if input.rule:
        raise Invalid("Only a RULE monitor has a rule.", "input", "rule")
    instructions = checked_text(input.instructions, _LONGEST_INSTRUCTIONS, "input", "instructions")
    if not scored:
        return Check(kind=input.kind, instructions=instructions)
    low, high = input.scale_min, input.scale_max
    if low is None or high is None:
        raise Invalid(
            "A SCORE monitor needs both ends of its scale.", "input", "scaleMin" if low is None else "scaleMax"
        )
    if not -_WIDEST_SCALE <= low < high <= _WIDEST_SCALE:
        raise Invalid(f"The scale must rise, within ±{_WIDEST_SCALE:,}.", "input", "scaleMax")
    return Check(kind=input.kind, instructions=instructions, scale_min=low, scale_max=high)


def _rule(input: RuleInput) -> monitors.Rule:
    field = ("input", "rule")
    of_words = ("phrases", "speaker") if input.kind is RuleKind.PHRASE_SAID else ("toolName",)
    own = ("limit",) if input.kind.has_limit else of_words
    # Dropped in silence, a setting would leave the user believing that the rule checks more than it does.
    given = {"phrases": input.phrases, "speaker": input.speaker, "toolName": input.tool_name, "limit": input.limit}
    for name, value in given.items():
        if value and name not in own:
            raise Invalid(f"A {input.kind} rule has no `{name}`.", *field, name)
    if input.kind.has_limit:
        if input.limit is None or not 0 <= input.limit <= _HIGHEST_LIMIT:
            raise Invalid(f"This rule needs a limit from 0 to {_HIGHEST_LIMIT:,}.", *field, "limit")
        return monitors.Rule(kind=input.kind, limit=input.limit)
    if input.kind is not RuleKind.PHRASE_SAID:
        tool_name = checked_text(input.tool_name, MAX_ID_BYTES, *field, "toolName", required=False)
        return monitors.Rule(kind=input.kind, tool_name=tool_name)
    phrases = [checked_text(text, LONGEST_NAME, *field, "phrases") for text in input.phrases or () if text.strip()]
    if not 1 <= len(phrases) <= _MOST_PHRASES:
        raise Invalid(f"This rule needs 1 to {_MOST_PHRASES} phrases.", *field, "phrases")
    if input.speaker is Role.TOOL:
        raise Invalid("The speaker must be USER or ASSISTANT.", *field, "speaker")
    return monitors.Rule(kind=input.kind, phrases=tuple(dict.fromkeys(phrases)), speaker=input.speaker)


def _agent_ids(ids: list[strawberry.ID] | None) -> tuple[str, ...]:
    if ids is not None and not 1 <= len(ids) <= _MOST_AGENTS:
        raise Invalid(f"Choose 1 to {_MOST_AGENTS:,} agents, or leave this out for all.", "input", "agentIds")
    return tuple(sorted({checked_text(id, MAX_ID_BYTES, "input", "agentIds") for id in ids or ()}))
