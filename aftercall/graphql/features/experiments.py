"""Experiments."""

from datetime import datetime
from enum import Enum
from typing import Any, Self

import strawberry

from aftercall.graphql.calls.sessions import Session, sessions_page
from aftercall.graphql.calls.versions import PromptVersion
from aftercall.graphql.features.monitors import Monitor
from aftercall.graphql.features.results import ExperimentResult
from aftercall.graphql.features.runs import JudgeRun, RunPreview
from aftercall.graphql.fields import EditVersion, Info, Mirror, PreviewId, RequestId, described, given, version_field
from aftercall.graphql.filters import DimensionFilter, MeasureInput, SavedDimensionFilter
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.payloads import DeletePayload, Payload
from aftercall.graphql.rules import needs
from aftercall.schema.calls.call_metrics import CallMetric
from aftercall.schema.features import experiments as domain
from aftercall.schema.measures import KEY_PREFIXES, State, names_in
from aftercall.schema.selection import CallOutcome, VersionKey
from aftercall.schema.team import Right
from aftercall.service.experiments import definitions, results
from aftercall.service.experiments import setup as service
from aftercall.service.features import runs
from aftercall.stats import Decision, ExperimentVerdict

strawberry.enum(Decision)


@strawberry.enum
class ExperimentStatus(Enum):
    RUNNING = "RUNNING"
    CONCLUDED = "CONCLUDED"


@strawberry.type
class Arm(Mirror):
    experiment: strawberry.Private[domain.Experiment]
    stored: strawberry.Private[domain.Arm]
    label: str

    @strawberry.field
    def prompt_versions(self) -> list[PromptVersion]:
        return [PromptVersion(key=key) for key in self.stored.versions]

    @described
    async def session_count(self, info: Info) -> int:
        """Its calls inside the window."""
        return (await results.counted(info.context, self.experiment)).whole_calls(self.stored).eligible

    @described
    async def sessions(
        self,
        info: Info,
        first: int = 50,
        after: str | None = None,
        row: strawberry.ID | None = None,
        outcome: CallOutcome = CallOutcome.JUDGED,
    ) -> Connection[Session]:
        """Those calls, newest first. With a row's `key`, only those that have the `outcome` in that row."""
        calls = self.experiment.calls(self.stored)
        if row is not None:
            calls = await results.calls_behind(info.context, self.experiment, self.stored, row, outcome)
        return await sessions_page(info, calls, first, after)

    @described
    async def next_run_calls(self, info: Info) -> int:
        """Its share of `coverage.nextRunCalls`. Newest first can favour one arm."""
        calls = (await service.missing_calls(info.context, self.experiment)).calls
        return sum(VersionKey(call.agent_id, call.prompt_version) in self.stored.versions for call in calls)


@strawberry.type
class ExperimentCoverage:
    experiment: strawberry.Private[domain.Experiment]
    weakest: float | None = strawberry.field(description="The lowest coverage of any arm in any row.")
    unjudged_calls: int = strawberry.field(description="Calls that lack a verdict from an attached monitor or goal.")
    unjudgeable_calls: int = strawberry.field(description="Those of them that no run can help, as with no transcript.")

    @described
    async def next_run_calls(self, info: Info) -> int:
        """What one run of Evaluate missing calls would do now."""
        return len((await service.missing_calls(info.context, self.experiment)).calls)

    @strawberry.field
    async def next_run_judge_runs(self, info: Info) -> int:
        return (await service.missing_calls(info.context, self.experiment)).verdicts

    @described
    async def next_run(self, info: Info) -> RunPreview:
        """The same run, with its requests, tokens and cost."""
        plan = await service.missing_calls(info.context, self.experiment)
        return RunPreview.of(await runs.preview(info.context, plan))


@strawberry.type(description="Trying several starts, arms or monitors finds false winners, so changes stay on show.")
class ExperimentChange(Mirror):
    at: datetime
    description: str


@strawberry.type
class SnapshotRow(Mirror):
    name: str
    verdict: ExperimentVerdict
    summary: str
    gap: float | None
    p_value: float | None
    judged_a: int
    judged_b: int


@strawberry.type(description="The results at one conclusion. Later verdicts may move the live ones.")
class ExperimentSnapshot(Mirror):
    at: datetime
    rows: list[SnapshotRow]


@strawberry.type
class Advice(Mirror):
    decision: Decision
    summary: str = strawberry.field(description="The decision and its reason, in one line.")
    wait_days: float | None = strawberry.field(description="About how long the wait in `summary` is, if that is known.")


@strawberry.type
class Experiment(Mirror):
    stored: strawberry.Private[domain.Experiment]
    id: strawberry.ID
    name: str
    description: str | None
    status: ExperimentStatus
    starts_at: datetime
    ends_at: datetime | None
    created_at: datetime
    arm_a: Arm
    arm_b: Arm
    monitor_ids: list[strawberry.ID]
    goal_names: list[str]
    outcome_names: list[str]
    metrics: list[CallMetric]
    agents_share_calls: bool
    dimensions: list[SavedDimensionFilter]
    change_keys: list[str]
    primary_key: strawberry.ID | None = strawberry.field(description="The `key` of the row that decides.")
    changes: list[ExperimentChange]
    snapshots: list[ExperimentSnapshot]
    version = version_field()

    @classmethod
    def of(cls, stored: domain.Experiment, /, **_: Any) -> Self:
        a, b = (Arm.of(arm, experiment=stored) for arm in (stored.arm_a, stored.arm_b))
        status = ExperimentStatus.CONCLUDED if stored.ends_at else ExperimentStatus.RUNNING
        lists = {f"{part}s": names_in(stored.measure_keys, prefix) for part, prefix in KEY_PREFIXES.items()}
        return super().of(stored, status=status, arm_a=a, arm_b=b, **lists)

    @strawberry.field
    async def monitors(self, info: Info) -> list[Monitor]:
        return Monitor.each(m.monitor for m in await definitions.measures_of(info.context, self.stored) if m.monitor)

    @described
    async def results(self, info: Info) -> list[ExperimentResult]:
        """One row for each monitor, then for each goal, outcome and metric."""
        return ExperimentResult.each((await results.of(info.context, self.stored)).rows)

    @described
    async def result(self, info: Info, key: strawberry.ID) -> ExperimentResult | None:
        """The row that has this `key`."""
        rows = (await results.of(info.context, self.stored)).rows
        return ExperimentResult.or_null(next((row for row in rows if row.measure.key == key), None))

    @described
    async def decision(self, info: Info) -> Decision | None:
        """Null with no primary row."""
        advice = await results.advice(info.context, self.stored)
        return advice.decision if advice else None

    @described
    async def advice(self, info: Info) -> Advice | None:
        """The decision in words. Null with no primary row."""
        return Advice.or_null(await results.advice(info.context, self.stored))

    @strawberry.field
    async def coverage(self, info: Info) -> ExperimentCoverage:
        found = await results.counted(info.context, self.stored)
        calls = found.whole_calls()
        return ExperimentCoverage(
            experiment=self.stored,
            weakest=found.weakest_coverage(),
            unjudged_calls=calls.eligible - calls.judged,
            unjudgeable_calls=calls.count(State.UNJUDGEABLE),
        )

    @described
    async def latest_run(self, info: Info) -> JudgeRun | None:
        """The latest run of Evaluate missing calls."""
        return JudgeRun.or_null(await runs.latest(info.context, self.id))


@strawberry.type
class ExperimentQueries:
    @needs(Right.READ_ALL)
    async def experiments(self, info: Info, first: int = 50, after: str | None = None) -> Connection[Experiment]:
        """Newest first."""
        page = Page(info, first, after)
        rows = await service.page(info.context, page.limit, page.after)
        return page.of(rows, Experiment.of, lambda experiment: (experiment.created_at, experiment.id))

    @needs(Right.READ_ALL)
    async def experiment(self, info: Info, id: strawberry.ID) -> Experiment | None:
        return Experiment.or_null(await service.load(info.context, id))


@strawberry.input
class ArmInput:
    prompt_version_ids: list[strawberry.ID]
    label: str | None = None


@strawberry.input
class _ExperimentInput:
    description: str | None = None
    starts_at: datetime | None = strawberry.field(default=None, description="A new one starts now, unless back-dated.")
    monitor_ids: list[strawberry.ID] | None = None
    goal_names: list[str] | None = None
    outcome_names: list[str] | None = None
    metrics: list[CallMetric] | None = None
    dimensions: list[DimensionFilter] | None = strawberry.field(default=None, description="Only these calls take part.")
    change_keys: list[str] | None = strawberry.field(
        default=None, description="Dimensions that describe the change itself, so the arms may differ in them."
    )
    agents_share_calls: bool | None = strawberry.field(
        default=None, description="Calls are split between the arms' agents at random, so different agents may win."
    )


@strawberry.input
class ExperimentCreateInput(_ExperimentInput):
    name: str
    arm_a: ArmInput
    arm_b: ArmInput
    primary: MeasureInput | None = strawberry.field(default=None, description="The row that decides.")


@strawberry.input(description="What is left out stays as it is.")
class ExperimentUpdateInput(_ExperimentInput):
    name: str | None = None
    arm_a: ArmInput | None = None
    arm_b: ArmInput | None = None
    primary: strawberry.Maybe[MeasureInput | None] = strawberry.field(description="Null for no primary row.")


@strawberry.type
class ExperimentPayload(Payload):
    experiment: Experiment | None


@strawberry.type
class ExperimentMutations:
    @needs(Right.EDIT)
    async def experiment_create(
        self, info: Info, input: ExperimentCreateInput, request_id: RequestId = None
    ) -> ExperimentPayload:
        return ExperimentPayload.of(await service.create(info.context, request_id, **given(input)))

    @needs(Right.EDIT)
    async def experiment_update(
        self, info: Info, id: strawberry.ID, input: ExperimentUpdateInput, version: EditVersion = None
    ) -> ExperimentPayload:
        primary = {"primary": input.primary.value and given(input.primary.value)} if input.primary else {}
        return ExperimentPayload.of(await service.update(info.context, id, version, **given(input) | primary))

    @needs(Right.EDIT)
    async def experiment_conclude(self, info: Info, id: strawberry.ID) -> ExperimentPayload:
        """Ends the window now, and keeps each row's definition and a snapshot of the results."""
        return ExperimentPayload.of(await service.conclude(info.context, id))

    @needs(Right.EDIT)
    async def experiment_reopen(self, info: Info, id: strawberry.ID) -> ExperimentPayload:
        """Clears the end, so calls that started meanwhile count too."""
        return ExperimentPayload.of(await service.reopen(info.context, id))

    @needs(Right.EDIT)
    async def experiment_evaluate_missing(
        self, info: Info, id: strawberry.ID, preview_id: PreviewId = None
    ) -> ExperimentPayload:
        """Starts the run that `coverage.nextRun` previews. Follow it with `latestRun`."""
        return ExperimentPayload.of(await service.evaluate_missing(info.context, id, preview_id))

    @needs(Right.EDIT)
    async def experiment_delete(self, info: Info, id: strawberry.ID) -> DeletePayload:
        """Removes the experiment and stops its run. Calls, monitors and verdicts stay."""
        return DeletePayload.of(await service.delete(info.context, id))
