"""An analysis of why calls fail, as it stands."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

import strawberry

from aftercall import stats
from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.features import failures, reasons
from aftercall.clickhouse.features.reasons import Line
from aftercall.graphql.context import Info
from aftercall.graphql.fields import described
from aftercall.graphql.pages import MAX_PAGE
from aftercall.graphql.results import Interval
from aftercall.graphql.sessions import Session, TokenUsage
from aftercall.graphql.versions import PromptVersion
from aftercall.schema.errors import Rejected
from aftercall.schema.experiments import VersionKey
from aftercall.schema.reasons import OTHER, UNSORTED, Analysis, AnalysisStatus, Reason

strawberry.enum(AnalysisStatus)

_OTHER = Reason("Other", "None of the named reasons fits.")


def counted(info: Info, first: int) -> int:
    if not 0 <= first <= MAX_PAGE:
        raise Rejected(f"`first` must be between 0 and {MAX_PAGE}.")
    info.context.count_nodes(first)
    return first


@strawberry.type
class FailedCall:
    session_id: strawberry.ID
    started_at: datetime
    line: str = strawberry.field(description="What went wrong, or why the flag was raised.")

    @strawberry.field
    async def session(self, info: Info) -> Session | None:
        call = await info.context.load(sessions.load, str(self.session_id))
        return Session.of(call) if call else None


@strawberry.type(description="A prompt version, or an experiment's arm.")
class ReasonGroup:
    label: str
    prompt_version: PromptVersion | None = strawberry.field(description="Null for an arm.")
    judged_count: int
    failure_count: int
    sorted_count: int


@strawberry.type
class ReasonShare:
    count: int = strawberry.field(description="Sorted failures that have this reason.")
    share: float | None = strawberry.field(description="Of the sorted failures. Null when there are none.")
    interval: Interval | None = strawberry.field(description="The share's, at 95%. Null if every failure was sorted.")
    rate_of_calls: float | None = strawberry.field(
        description="Of the judged calls, the share that fail for this reason. Compare groups by this."
    )


def _share(lines: Sequence[Line], reason: int, judged: int, failure_count: int) -> dict[str, Any]:
    count = sum(line.reason == reason for line in lines)
    share = count / len(lines) if lines else None
    interval = stats.wilson(count, len(lines)) if 0 < len(lines) < failure_count else None
    known = judged and (lines or not failure_count)
    return {
        "count": count,
        "share": share,
        "interval": Interval(low=interval.low, high=interval.high) if interval else None,
        "rate_of_calls": (share or 0) * failure_count / judged if known else None,
    }


@strawberry.type
class FailureReason(ReasonShare):
    subject: strawberry.Private[str]
    lines: strawberry.Private[list[Line]]
    name: str
    description: str
    other: bool = strawberry.field(description="It holds the failures that fit no named reason.")
    groups: list[ReasonShare] = strawberry.field(description="In the order of the analysis's `groups`.")

    @described
    async def examples(self, info: Info, first: int = 3) -> list[FailedCall]:
        """Newest first, up to 100. A call that has since passed is left out."""
        newest = sorted(self.lines, key=lambda line: line.started_at, reverse=True)[: counted(info, first)]
        texts = await asyncio.gather(*(info.context.load(failures.lines, x.session_id, self.subject) for x in newest))
        return [
            FailedCall(session_id=strawberry.ID(line.session_id), started_at=line.started_at, line=text)
            for line, text in zip(newest, texts, strict=True)
            if text is not None
        ]


@strawberry.type(description="The failures as they were when it was asked for. Its counts fill in while it runs.")
class ReasonAnalysis:
    id: strawberry.ID
    status: AnalysisStatus
    error: str | None = strawberry.field(description="Why it failed, or why its last step did.")
    created_at: datetime
    started_from: datetime | None
    started_before: datetime | None
    judged_count: int
    failure_count: int
    sample_size: int = strawberry.field(description="Failures to sort: all, or 1,000 drawn at random.")
    sorted_count: int
    sampled: bool = strawberry.field(description="Not every failure is in the sample, so shares are estimates.")
    judge_model: str | None
    usage: TokenUsage
    groups: list[ReasonGroup] = strawberry.field(description="The two arms, or the 20 busiest versions, oldest first.")
    reasons: list[FailureReason] = strawberry.field(description="Commonest first, then Other. None is empty.")

    @classmethod
    async def of(cls, info: Info, analysis: Analysis) -> Self:
        sample = await info.context.once(reasons.lines, analysis.id)
        done = [line for line in sample if line.reason != UNSORTED]
        groups = [
            (group, [line for line in done if line.group_number == number])
            for number, group in enumerate(analysis.groups, 1)
        ]
        found = [
            FailureReason(
                subject=analysis.subject,
                lines=[line for line in done if line.reason == number],
                name=reason.name,
                description=reason.description,
                other=number == OTHER,
                groups=[ReasonShare(**_share(lines, number, group.judged, group.failures)) for group, lines in groups],
                **_share(done, number, analysis.judged, analysis.failures),
            )
            for number, reason in [*enumerate(analysis.reasons, 1), (OTHER, _OTHER)]
        ]
        return cls(
            id=strawberry.ID(analysis.id),
            status=analysis.status,
            error=analysis.error or None,
            created_at=analysis.created_at,
            started_from=analysis.started_from,
            started_before=analysis.started_before,
            judged_count=analysis.judged,
            failure_count=analysis.failures,
            sample_size=len(sample),
            sorted_count=len(done),
            sampled=len(sample) < analysis.failures,
            judge_model=analysis.model or None,
            usage=TokenUsage(input_tokens=analysis.input_tokens, output_tokens=analysis.output_tokens),
            groups=[
                ReasonGroup(
                    label=group.label,
                    prompt_version=PromptVersion.of(VersionKey(group.agent_id, group.label))
                    if group.agent_id
                    else None,
                    judged_count=group.judged,
                    failure_count=group.failures,
                    sorted_count=len(lines),
                )
                for group, lines in groups
            ],
            reasons=sorted((r for r in found if r.count), key=lambda reason: (reason.other, -reason.count)),
        )
