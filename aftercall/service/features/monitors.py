"""Creating, changing and trying monitors, and summing up what they found."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from aftercall.clickhouse.features import monitors
from aftercall.clickhouse.figures import totals
from aftercall.clickhouse.work import trials
from aftercall.judge import rules
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.calls.verdicts import Verdict
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.jobs import Run, RunKind
from aftercall.schema.features.monitors import Monitor
from aftercall.schema.measures import Measure
from aftercall.schema.selection import Selection
from aftercall.schema.times import now, to_milliseconds
from aftercall.service import edits
from aftercall.service.calls import sessions
from aftercall.service.checks import LONGEST_NAME, checked_text, found
from aftercall.service.context import Context, batched, once
from aftercall.service.features import measures, monitor_checks, runs

MAX_MONITORS = 200
MAX_MODEL_MONITORS = 30  # for one agent, since they share a request
_MOST_AGENTS = 1_000

_MONITOR = edits.Editable[Monitor](
    noun="monitor", table="monitors", load=monitors.load, as_row=monitors.as_row, generated=("created_at",)
)

current = once(monitors.current)
revisions = batched(monitors.revisions)


@dataclass(frozen=True, slots=True)
class Summary:
    is_rate: bool
    session_count: int
    judged_count: int
    total: float
    day: date | None = None
    days: Sequence["Summary"] = ()
    not_applicable_count: int = 0

    @property
    def affected_count(self) -> int | None:
        return round(self.total) if self.is_rate else None

    @property
    def affected_rate(self) -> float | None:
        return self.total / self.session_count if self.is_rate and self.judged_count else None

    @property
    def judged_rate(self) -> float | None:
        return self.total / self.judged_count if self.is_rate and self.judged_count else None

    @property
    def mean_score(self) -> float | None:
        return self.total / self.judged_count if self.judged_count and not self.is_rate else None


async def summary(context: Context, measure: Measure, calls: Selection) -> Summary:
    calls = calls.for_figures()
    trend, counted = await asyncio.gather(
        measures.trend(context, measure, calls), batched(totals.counted_by_day)(context, measure.agent_ids, calls)
    )
    days = {day: Summary(measure.is_rate, count, 0, 0, day) for day, count in (counted or {}).items() if count}
    for day, judged, total in trend.days:
        # A call may arrive between the two reads.
        days[day] = Summary(measure.is_rate, max(judged, (counted or {}).get(day, 0)), judged, total, day)
    count = sum(one.session_count for one in days.values())
    whole = Summary(measure.is_rate, count, trend.judged, trend.total, days=[days[day] for day in sorted(days)])
    return replace(whole, not_applicable_count=await measures.not_applicable(context, measure, calls))


@edits.retried
async def create(
    context: Context, /, name: str, agent_ids: Sequence[str] | None = None, request_id: str | None = None, **check: Any
) -> Monitor:
    edit = await edits.begin_new(context, _MONITOR, request_id)
    monitor = Monitor(
        id=edit.id,
        revision=1,
        name=checked_text(name, LONGEST_NAME, "input", "name"),
        check=monitor_checks.checked(**check),
        agent_ids=_agent_ids(agent_ids),
        enabled=True,
        archived=False,
        created_at=to_milliseconds(now()),
    )
    async with _room_for(context, monitor):
        return await edit.create(monitor)


@edits.retried
async def update(context: Context, /, id: str, version: str | None = None, **changes: Any) -> Monitor:
    """What is left out stays as it is. With `agent_ids` None, it checks every agent."""
    edit = await edits.begin(context, _MONITOR, id, version=version)
    old = edit.old
    name, agent_ids = changes.pop("name", old.name), changes.pop("agent_ids", old.agent_ids or None)
    check = monitor_checks.changed(old.check, **changes)
    new = replace(old, name=checked_text(name, LONGEST_NAME, "input", "name"), agent_ids=_agent_ids(agent_ids))
    async with _room_for(context, new):
        return await edit.save(replace(new, check=check, revision=old.revision + (check != old.check)))


@edits.retried
async def switch(context: Context, id: str, *, enabled: bool, archived: bool) -> Monitor:
    edit = await edits.begin(context, _MONITOR, id)
    async with _room_for(context, new := replace(edit.old, enabled=enabled, archived=archived)):
        return await edit.save(new)


async def evaluate_missing(context: Context, id: str, calls: Selection, preview_id: str | None) -> Run | None:
    monitor = found((await current(context)).get(id), "monitor", "id")
    context.note(subject_id=id, subject_name=monitor.name)
    plan = await runs.missing(context, calls, (Measure.of_monitor(monitor),))
    return await runs.start(context, RunKind.MONITOR, id, plan, preview_id, calls)


async def try_on(context: Context, session_id: str, **fields: Any) -> Verdict:
    """A rule is tried here. A question for the model goes to the leader, since only the leader spends money."""
    check = monitor_checks.checked(**fields)
    call = found(await sessions.load(context, session_id), "call", "sessionId")
    context.note(session_id=call.id)
    if not call.turns:
        raise Invalid("This call has no transcript.", "sessionId")
    if check.rule:
        return rules.verdict(Monitor.draft(check), call)
    if reason := (await runs.leader_state(context)).paused_reason:
        raise Invalid(reason, code=Mistake.NO_JUDGE)
    id = await trials.ask(context.db, session_id, check)
    context.service.work_queued()
    deadline = time.monotonic() + context.settings.judge_timeout_seconds + 10
    while not (trial := await trials.finished(context.db, id)):
        if time.monotonic() > deadline:
            raise Invalid("The analyzer did not answer in time.", code=Mistake.NO_JUDGE)
        await asyncio.sleep(0.1)
    if not trial.verdict:
        raise Invalid(trial.error, code=Mistake.NO_JUDGE)
    return trial.verdict


@asynccontextmanager
async def _room_for(context: Context, monitor: Monitor) -> AsyncIterator[None]:
    async with context.alone("monitors"):
        _check_counts([*(await current(context) | {monitor.id: monitor}).values()])
        yield


def _check_counts(known: Sequence[Monitor]) -> None:
    listed = [other for other in known if not other.archived]
    if len(listed) > MAX_MONITORS:
        raise Invalid(f"There can be at most {MAX_MONITORS} monitors. Archive one first.", code=Mistake.CONFLICT)
    paid = [other for other in listed if other.enabled and other.needs_model]
    agents = {"", *(id for other in paid for id in other.agent_ids)}
    if any(sum(other.covers(id) for other in paid) > MAX_MODEL_MONITORS for id in agents):
        message = f"An agent can have at most {MAX_MODEL_MONITORS} enabled flags and scores. Disable one first."
        raise Invalid(message, code=Mistake.CONFLICT)


def _agent_ids(ids: Sequence[str] | None) -> tuple[str, ...]:
    if ids is not None and not 1 <= len(ids) <= _MOST_AGENTS:
        raise Invalid(f"Choose 1 to {_MOST_AGENTS:,} agents, or every agent.", "input", "agentIds")
    return tuple(sorted({checked_text(id, MAX_ID_BYTES, "input", "agentIds") for id in ids or ()}))
