"""Experiments."""

from datetime import datetime
from enum import Enum
from typing import Self

import strawberry
from pydantic import AwareDatetime

from aftercall.clickhouse.calls.conditions import State
from aftercall.clickhouse.features import experiments as stored_experiments
from aftercall.clickhouse.features.experiments import calls_in
from aftercall.clickhouse.work import runs as stored_runs
from aftercall.clickhouse.work.runs import Selection
from aftercall.graphql import results, runs
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.monitors import Monitor
from aftercall.graphql.pages import Connection, Page
from aftercall.graphql.results import ArmResult, ExperimentResult
from aftercall.graphql.runs import JudgeRun, RunPreview
from aftercall.graphql.versions import PromptVersion
from aftercall.schema import experiments
from aftercall.schema.experiments import VersionKey
from aftercall.stats import ExperimentVerdict


@strawberry.enum
class ExperimentStatus(Enum):
    RUNNING = "RUNNING"
    CONCLUDED = "CONCLUDED"


async def missing_calls(info: Info, experiment: experiments.Experiment) -> Selection:
    subjects = await results.subjects_of(info, experiment)
    return await info.context.once(stored_runs.missing, calls_in(experiment), subjects)


@strawberry.type
class Arm:
    experiment: strawberry.Private[experiments.Experiment]
    stored: strawberry.Private[experiments.Arm]
    label: str
    prompt_versions: list[PromptVersion]

    @classmethod
    def of(cls, experiment: experiments.Experiment, arm: experiments.Arm) -> Self:
        versions = [*map(PromptVersion.of, arm.versions)]
        return cls(experiment=experiment, stored=arm, label=arm.label, prompt_versions=versions)

    @described
    async def session_count(self, info: Info) -> int:
        """Its calls inside the window."""
        calls = (await results.scan(info, self.experiment)).of_whole_calls()
        return sum(tally.calls for tally in calls if tally.in_arm_b == (self.stored is self.experiment.arm_b))

    @described
    async def next_run_calls(self, info: Info) -> int:
        """Its share of `coverage.nextRunCalls`. Newest first can favour one arm."""
        calls = (await missing_calls(info, self.experiment)).calls
        return sum(VersionKey(call.agent_id, call.prompt_version) in self.stored.versions for call in calls)


@strawberry.type
class ExperimentCoverage:
    experiment: strawberry.Private[experiments.Experiment]
    weakest: float | None = strawberry.field(description="The lowest coverage of any arm in any row.")
    unjudged_calls: int = strawberry.field(description="Calls that lack a verdict from an attached monitor or goal.")
    unjudgeable_calls: int = strawberry.field(description="Those of them that no run can help, as with no transcript.")

    @described
    async def next_run_calls(self, info: Info) -> int:
        """What one run of Evaluate missing calls would do now."""
        return len((await missing_calls(info, self.experiment)).calls)

    @strawberry.field
    async def next_run_judge_runs(self, info: Info) -> int:
        return sum(len(call.lacks) for call in (await missing_calls(info, self.experiment)).calls)

    @described
    async def next_run(self, info: Info) -> RunPreview:
        """The same run, with its requests, tokens and cost."""
        return await runs.preview(info, await missing_calls(info, self.experiment))


@strawberry.type(description="Trying several starts, arms or monitors finds false winners, so changes stay on show.")
class ExperimentChange:
    at: datetime
    description: str


@strawberry.type
class SnapshotRow:
    name: str
    verdict: ExperimentVerdict
    summary: str
    gap: float | None
    p_value: float | None
    judged_a: int
    judged_b: int

    @classmethod
    def of(cls, row: experiments.SnapshotRow) -> Self:
        return cls(
            name=row.name,
            verdict=ExperimentVerdict(row.verdict),
            summary=row.summary,
            gap=row.gap,
            p_value=row.p_value,
            judged_a=row.judged_a,
            judged_b=row.judged_b,
        )


@strawberry.type(description="The results at one conclusion. Later verdicts may move the live ones.")
class ExperimentSnapshot:
    at: datetime
    rows: list[SnapshotRow]


@strawberry.type
class Experiment:
    stored: strawberry.Private[experiments.Experiment]
    id: strawberry.ID
    name: str
    description: str | None
    status: ExperimentStatus
    starts_at: datetime
    ends_at: datetime | None
    created_at: datetime
    arm_a: Arm
    arm_b: Arm
    goal_names: list[str]
    changes: list[ExperimentChange]
    snapshots: list[ExperimentSnapshot]

    @classmethod
    def of(cls, stored: experiments.Experiment) -> Self:
        return cls(
            stored=stored,
            id=strawberry.ID(stored.id),
            name=stored.name,
            description=stored.description or None,
            status=ExperimentStatus.CONCLUDED if stored.ends_at else ExperimentStatus.RUNNING,
            starts_at=stored.starts_at,
            ends_at=stored.ends_at,
            created_at=stored.created_at,
            arm_a=Arm.of(stored, stored.arm_a),
            arm_b=Arm.of(stored, stored.arm_b),
            goal_names=list(stored.goal_names),
            changes=[ExperimentChange(at=change.at, description=change.description) for change in stored.changes],
            snapshots=[ExperimentSnapshot(at=s.at, rows=[*map(SnapshotRow.of, s.rows)]) for s in stored.snapshots],
        )

    @strawberry.field
    async def monitors(self, info: Info) -> list[Monitor]:
        subjects = await results.subjects_of(info, self.stored)
        return [Monitor.of(subject) for subject in subjects if not isinstance(subject, str)]

    @described
    async def results(self, info: Info) -> list[ExperimentResult]:
        """One row for each monitor, then one for each goal."""
        return results.results(self.stored, await results.scan(info, self.stored))

    @strawberry.field
    async def coverage(self, info: Info) -> ExperimentCoverage:
        scan = await results.scan(info, self.stored)
        cells = [
            ArmResult.of(self.stored, subject, scan.of_row(place), is_b=is_b)
            for place, subject in enumerate(scan.subjects)
            for is_b in (False, True)
        ]
        calls = results.by_state(scan.of_whole_calls())
        return ExperimentCoverage(
            experiment=self.stored,
            weakest=min((cell.coverage for cell in cells if cell.coverage is not None), default=None),
            unjudged_calls=calls.total() - calls[State.JUDGED],
            unjudgeable_calls=calls[State.UNJUDGEABLE],
        )

    @described
    async def latest_run(self, info: Info) -> JudgeRun | None:
        """The latest run of Evaluate missing calls."""
        return await runs.latest_run(info, self.id)


@strawberry.type
class ExperimentQueries:
    @described
    async def experiments(self, info: Info, first: int = 50, after: str | None = None) -> Connection[Experiment]:
        """Newest first."""
        page = Page(info, first, after, tuple[AwareDatetime, str])
        rows = await info.context.once(stored_experiments.page, page.limit, page.after)
        return page.of(rows, Experiment.of, lambda experiment: (experiment.created_at, experiment.id))

    @strawberry.field
    async def experiment(self, info: Info, id: strawberry.ID) -> Experiment | None:
        experiment = await info.context.once(stored_experiments.load, id)
        return Experiment.of(experiment) if experiment else None
