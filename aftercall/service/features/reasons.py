"""Why calls fail: the latest failures, what sorting them would cost, and asking for it."""

import uuid
from dataclasses import dataclass

from aftercall.clickhouse.features import failures, reasons
from aftercall.clickhouse.features.reasons import Line
from aftercall.judge import reason_prompts
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.features.experiments import MAX_ARM_VERSIONS, Arm
from aftercall.schema.features.reasons import (
    LINES_PER_REQUEST,
    NAMING_LINES,
    Analysis,
    AnalysisStatus,
    FailedCall,
    Group,
    as_read,
)
from aftercall.schema.measures import MeasureKind
from aftercall.schema.opaque import fingerprint
from aftercall.schema.selection import VersionKey
from aftercall.schema.times import now, to_milliseconds
from aftercall.service.context import Context, once
from aftercall.service.features import measures, runs
from aftercall.service.features.costs import Cost, tokens_in
from aftercall.service.features.scopes import Scope

MAX_RUNNING = 20
_TOKENS_OF_THE_REASONS = 300
_TOKENS_PER_SORTED_LINE = 8

load = once(reasons.load)
latest = once(reasons.latest)
latest_failures = once(failures.latest)


@dataclass(frozen=True, slots=True, kw_only=True)
class Preview(Cost):
    sample_size: int
    up_to_date: bool


@dataclass(frozen=True, slots=True)
class _Plan:
    analysis: Analysis
    sample: list[FailedCall]
    group_numbers: dict[VersionKey, int]
    already: Analysis | None


def checked(scope: Scope) -> Scope:
    if scope.measure.kind not in (MeasureKind.GOAL, MeasureKind.FLAG):
        raise Invalid("Reasons are found for a goal or a flag, not for a score or a rule.", "scope", "monitorId")
    return scope


async def counts(context: Context, scope: Scope) -> dict[str, int]:
    trend = await measures.trend(context, scope.measure, scope.calls)
    yes = round(trend.total)
    return {"judged": trend.judged, "failures": trend.judged - yes if scope.measure.higher_is_better else yes}


async def preview(context: Context, scope: Scope) -> Preview:
    plan = await _plan(context, scope)
    question = plan.analysis.question
    lines = [] if plan.already else list(dict.fromkeys(as_read(failure.line) for failure in plan.sample))
    naming = [reason_prompts.naming(question, lines[:NAMING_LINES])] if lines else []
    starts = range(0, len(lines), LINES_PER_REQUEST)
    sorting = [reason_prompts.sorting(question, (), lines[start : start + LINES_PER_REQUEST]) for start in starts]
    return Preview(
        sample_size=len(plan.sample),
        up_to_date=plan.already is not None,
        model_requests=len(naming + sorting),
        input_tokens=sum(map(tokens_in, naming + sorting)) + len(sorting) * _TOKENS_OF_THE_REASONS,
        output_tokens=len(naming) * _TOKENS_OF_THE_REASONS + len(lines) * _TOKENS_PER_SORTED_LINE,
        judge_model=(await runs.leader_state(context)).judge_model,
    )


async def find(context: Context, scope: Scope) -> Analysis | None:
    plan = await _plan(context, checked(scope))
    context.note(subject_id=scope.measure.key, subject_name=scope.measure.name)
    if plan.already or not plan.sample:
        return plan.already
    await runs.require_judge(context)
    lines = [
        Line(
            session_id=failure.id,
            started_at=failure.started_at,
            place=place,
            group_number=plan.group_numbers.get(VersionKey(failure.agent_id, failure.prompt_version), 0),
        )
        for place, failure in enumerate(plan.sample)
    ]
    async with context.alone("analyses"):
        if already := await _same_as(context, plan.analysis):
            return already
        if len(await reasons.running(context.db)) >= MAX_RUNNING:
            raise Invalid(f"{MAX_RUNNING} analyses are waiting already. Let one finish.", code=Mistake.CONFLICT)
        await reasons.start(context.db, plan.analysis, lines)
    context.note(calls=len(lines))
    context.service.work_queued()
    return plan.analysis


async def _plan(context: Context, scope: Scope) -> _Plan:
    measure, calls = scope.measure, scope.calls
    counted, sample = await counts(context, scope), await once(failures.sample)(context, measure, calls)
    if scope.experiment:
        arms = (scope.experiment.arm_a, scope.experiment.arm_b)
        versions = await once(failures.by_version)(context, measure, calls, 2 * MAX_ARM_VERSIONS)
        groups, members = [_of_arm(arm, versions) for arm in arms], [arm.versions for arm in arms]
    else:
        groups = await once(failures.by_version)(context, measure, calls)
        members = [(VersionKey(group.agent_id, group.label),) for group in groups]
    analysis = Analysis(
        id=uuid.uuid4().hex,
        topic=scope.topic,
        fingerprint=fingerprint((await runs.leader_state(context)).judge_model, counted, groups, sample),
        subject=measure.key,
        question=f"Problem: {measure.monitor.check.instructions}" if measure.monitor else f"Goal: {measure.name}",
        created_at=to_milliseconds(now()),
        started_from=calls.started_from,
        started_before=calls.started_before,
        judged=counted["judged"],
        failures=counted["failures"],
        groups=tuple(groups),
    )
    numbers = {version: number for number, keys in enumerate(members, 1) for version in keys}
    return _Plan(analysis, sample, numbers, await _same_as(context, analysis))


async def _same_as(context: Context, analysis: Analysis) -> Analysis | None:
    last = await latest(context, analysis.topic)
    same = last and last.fingerprint == analysis.fingerprint and last.status is not AnalysisStatus.FAILED
    return last if same else None


def _of_arm(arm: Arm, versions: list[Group]) -> Group:
    its = [group for group in versions if VersionKey(group.agent_id, group.label) in arm.versions]
    return Group(agent_id="", label=arm.label, judged=sum(g.judged for g in its), failures=sum(g.failures for g in its))
