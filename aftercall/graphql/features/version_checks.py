"""A candidate version's test calls, beside a baseline's."""

from datetime import datetime

import strawberry

from aftercall.graphql.calls.versions import PromptVersion
from aftercall.graphql.features.measures import Measure
from aftercall.graphql.fields import Info, Mirror, given
from aftercall.graphql.filters import DimensionFilter
from aftercall.graphql.rules import needs
from aftercall.schema.selection import VersionKey
from aftercall.schema.team import Right
from aftercall.service.shipping import version_checks as service
from aftercall.service.shipping.rows import HEADINGS, CheckResult

strawberry.enum(
    CheckResult,
    description="FAILED is clearly worse, or past a limit. CANNOT_TELL lacks calls or verdicts. Only a row is "
    "NOT_COMPARED.",
)


@strawberry.input
class CheckLimit:
    name: str = strawberry.field(description="Of a goal or a monitor. A measure's key will do too.")
    value: float = strawberry.field(description="A rate from 0 to 1, or a mean score.")


@strawberry.input
class VersionCheckInput:
    agent_id: strawberry.ID
    candidate: str = strawberry.field(description="A version's label.")
    baseline: str | None = strawberry.field(default=None, description="Left out, only the limits are checked.")
    floors: list[CheckLimit] | None = strawberry.field(default=None, description="For goals and scores.")
    ceilings: list[CheckLimit] | None = strawberry.field(default=None, description="For flags and rules.")
    only: list[str] | None = strawberry.field(default=None, description="These rows, and those that have a limit.")
    started_from: datetime | None = None
    dimensions: list[DimensionFilter] | None = None
    expected_calls: int | None = strawberry.field(
        default=None, description="The result is WAITING until the candidate has this many test calls."
    )
    partial: bool | None = strawberry.field(
        default=None, description="The candidate need not have run every scenario of the baseline."
    )


@strawberry.type
class CheckSide(Mirror):
    judged: int
    mean: float | None
    not_applicable: int
    lacking: int = strawberry.field(description="Calls that should have a verdict, and will not get one unaided.")


@strawberry.type
class CheckRow(Mirror):
    measure: Measure
    baseline: CheckSide
    candidate: CheckSide
    gap: float | None = strawberry.field(description="The candidate minus the baseline, within scenarios.")
    p_value: float | None = strawberry.field(description="Exact and one-sided. It allows for the other rows.")
    smallest_drop: float | None = strawberry.field(
        description="The least worsening that these calls would catch about 4 times in 5. Null if there is none."
    )
    limit: float | None
    result: CheckResult
    reason: str | None = strawberry.field(description="Why it did not pass.")
    cells: list[str] = strawberry.field(description="The row in words, under the check's `headings`.")


@strawberry.type
class WorseScenario(Mirror):
    scenario: str
    measure: Measure
    change: str = strawberry.field(description="The baseline's mean and the candidate's, in words.")
    baseline_call_id: strawberry.ID = strawberry.field(description="One of its best calls.")
    candidate_call_id: strawberry.ID = strawberry.field(description="One of its worst calls.")


@strawberry.type
class VersionCheck(Mirror):
    result: CheckResult
    summary: str
    notes: list[str]
    baseline_calls: int
    candidate_calls: int
    pending_calls: int
    paired_scenarios: int
    lacks_calls: bool = strawberry.field(
        description="A version has no test calls, or the candidate has not run every scenario."
    )
    rows: list[CheckRow]
    worse_scenarios: list[WorseScenario] = strawberry.field(
        description="Up to 100, those of failed rows first. Any one of them may be chance."
    )
    worse_scenario_count: int

    @strawberry.field
    def headings(self) -> list[str]:
        return [*HEADINGS]


@strawberry.type(description="A version's test calls, over all time.")
class TestedVersion(Mirror):
    version: PromptVersion
    calls: int
    scenarios: int
    rate: float | None = strawberry.field(name="completionRate")
    last_call_at: datetime


@strawberry.type
class VersionCheckQueries:
    @needs(Right.READ_ALL)
    async def version_check(self, info: Info, input: VersionCheckInput) -> VersionCheck:
        """Is the candidate clearly worse than the baseline, on their test calls? `aftercall check` asks this."""
        return VersionCheck.of(await service.check(info.context, **given(input)))

    @needs(Right.READ)
    async def tested_versions(self, info: Info, agent_id: strawberry.ID) -> list[TestedVersion]:
        """The 50 versions that had test calls most recently, drafts included."""
        return [
            TestedVersion.of(tested, version=PromptVersion(key=VersionKey(agent_id, tested.label)))
            for tested in await service.tested_versions(info.context, agent_id)
        ]
