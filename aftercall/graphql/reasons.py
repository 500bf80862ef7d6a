"""Why calls fail: the latest failures, what sorting them would cost, and asking for it."""

import uuid
from dataclasses import dataclass
from math import ceil

import strawberry

from aftercall.clickhouse.features import failures, reasons
from aftercall.clickhouse.features.failures import Failure
from aftercall.clickhouse.features.reasons import Line
from aftercall.clickhouse.work import judging
from aftercall.graphql import runs, scopes
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.filters import SessionFilter
from aftercall.graphql.reason_results import FailedCall, ReasonAnalysis, counted
from aftercall.graphql.runs import BYTES_PER_TOKEN, CostPreview
from aftercall.graphql.scopes import Scope, ScopeInput
from aftercall.graphql.user_errors import UserError, attempt_alone
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.experiments import VersionKey
from aftercall.schema.monitors import MonitorKind
from aftercall.schema.reasons import LINES_PER_REQUEST, NAMING_LINES, Analysis, AnalysisStatus, Group, as_read
from aftercall.schema.subjects import subject_key
from aftercall.schema.times import now, to_milliseconds

MAX_RUNNING = 20
_POLICY_TOKENS = 200
_TOKENS_OF_THE_REASONS = 300
_TOKENS_PER_KEY = 8


@strawberry.type(description="What `reasonsFind` would do now.")
class ReasonsPreview(CostPreview):
    sample_size: int = strawberry.field(description="Failures to sort: all, or 1,000 drawn at random.")
    up_to_date: bool = strawberry.field(description="The latest analysis has these very failures, so nothing is asked.")


@dataclass(frozen=True, slots=True)
class _Plan:
    analysis: Analysis
    sample: list[Failure]
    judge_model: str
    already: Analysis | None


@strawberry.type(description="The calls that did not meet a goal, or that raised a flag.")
class Failures:
    scope: strawberry.Private[Scope]

    @strawberry.field
    async def judged_count(self, info: Info) -> int:
        return (await info.context.once(failures.count, self.scope.subject, self.scope.calls)).judged

    @strawberry.field
    async def failure_count(self, info: Info) -> int:
        return (await info.context.once(failures.count, self.scope.subject, self.scope.calls)).failures

    @described
    async def latest(self, info: Info, first: int = 20) -> list[FailedCall]:
        """Up to 100. It needs no key."""
        found = await info.context.once(failures.latest, self.scope.subject, self.scope.calls, counted(info, first))
        return [FailedCall(session_id=strawberry.ID(f.id), started_at=f.started_at, line=f.line) for f in found]

    @described
    async def analysis(self, info: Info) -> ReasonAnalysis | None:
        """The latest for this scope and filter. Its dates may be other than the filter's, and it gives them."""
        analysis = await info.context.once(reasons.latest, self.scope.topic)
        return await ReasonAnalysis.of(info, analysis) if analysis else None

    @strawberry.field
    async def preview(self, info: Info) -> ReasonsPreview:
        plan = await _plan(info, self.scope)
        lines = [] if plan.already else list(dict.fromkeys(as_read(failure.line) for failure in plan.sample))
        sorting = ceil(len(lines) / LINES_PER_REQUEST)
        requests = sorting + bool(lines)
        read = lines[:NAMING_LINES] + lines
        text = sum(len(line.encode()) for line in read) + requests * len(plan.analysis.question.encode())
        framing = requests * _POLICY_TOKENS + sorting * _TOKENS_OF_THE_REASONS + len(read) * _TOKENS_PER_KEY
        return ReasonsPreview(
            sample_size=len(plan.sample),
            up_to_date=plan.already is not None,
            model_requests=requests,
            input_tokens=framing + text // BYTES_PER_TOKEN,
            output_tokens=bool(lines) * _TOKENS_OF_THE_REASONS + len(lines) * _TOKENS_PER_KEY,
            judge_model=plan.judge_model or None,
        )


async def _scope(info: Info, given: ScopeInput, filter: SessionFilter | None) -> Scope:
    scope = await scopes.resolve(info, given, filter)
    if not isinstance(scope.subject, str) and scope.subject.check.kind is not MonitorKind.FLAG:
        raise Invalid("Reasons are found for a goal or a FLAG monitor.", "scope", "monitorId")
    return scope


async def _plan(info: Info, scope: Scope) -> _Plan:
    once, subject, calls = info.context.once, scope.subject, scope.calls
    counts, sample = await once(failures.count, subject, calls), await once(failures.sample, subject, calls)
    if scope.experiment:
        groups = await once(failures.by_arm, subject, calls, scope.experiment)
    else:
        groups = await once(failures.by_version, subject, calls)
    model = (await once(judging.state)).judge_model
    analysis = Analysis(
        id=uuid.uuid4().hex,
        topic=scope.topic,
        fingerprint=scopes.digest(model, counts, groups, sample),
        subject=subject_key(subject),
        question=f"Goal: {subject}" if isinstance(subject, str) else f"Problem: {subject.check.instructions}",
        created_at=to_milliseconds(now()),
        started_from=calls.started_from,
        started_before=calls.started_before,
        judged=counts.judged,
        failures=counts.failures,
        groups=tuple(groups),
    )
    last = await once(reasons.latest, scope.topic)
    same = last and last.fingerprint == analysis.fingerprint and last.status is not AnalysisStatus.FAILED
    return _Plan(analysis, sample, model, last if same else None)


def _group_numbers(scope: Scope, groups: tuple[Group, ...]) -> dict[VersionKey, int]:
    if scope.experiment:
        arms = (scope.experiment.arm_a, scope.experiment.arm_b)
        return {version: number for number, arm in enumerate(arms, 1) for version in arm.versions}
    return {VersionKey(group.agent_id, group.label): number for number, group in enumerate(groups, 1)}


async def _find(info: Info, given: ScopeInput, filter: SessionFilter | None) -> Analysis | None:
    scope = await _scope(info, given, filter)
    plan = await _plan(info, scope)
    if plan.already or not plan.sample:
        return plan.already
    await runs.require_judge(info)
    if len(await reasons.running(info.context.db)) >= MAX_RUNNING:
        raise Invalid(f"{MAX_RUNNING} analyses are waiting already. Let one finish.", code=Mistake.CONFLICT)
    numbers = _group_numbers(scope, plan.analysis.groups)
    lines = [
        Line(
            session_id=failure.id,
            started_at=failure.started_at,
            place=place,
            group_number=numbers.get(VersionKey(failure.agent_id, failure.prompt_version), 0),
        )
        for place, failure in enumerate(plan.sample)
    ]
    await reasons.start(info.context.db, plan.analysis, lines)
    info.context.work_queued()
    return plan.analysis


@strawberry.type
class ReasonsPayload:
    analysis: ReasonAnalysis | None = strawberry.field(description="Null, with no errors, when no call failed.")
    user_errors: list[UserError]


@strawberry.type
class ReasonQueries:
    @strawberry.field
    async def failures(self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None) -> Failures:
        return Failures(scope=await _scope(info, scope, filter))

    @strawberry.field
    async def reason_analysis(self, info: Info, id: strawberry.ID) -> ReasonAnalysis | None:
        analysis = await info.context.once(reasons.load, id)
        return await ReasonAnalysis.of(info, analysis) if analysis else None


@strawberry.type
class ReasonMutations:
    @described
    async def reasons_find(self, info: Info, scope: ScopeInput, filter: SessionFilter | None = None) -> ReasonsPayload:
        """Has the judge model name the reasons, and sort the failures under them. It runs in the background."""
        analysis, errors = await attempt_alone(info, _find(info, scope, filter))
        shown = await ReasonAnalysis.of(info, analysis) if analysis else None
        return ReasonsPayload(analysis=shown, user_errors=errors)
