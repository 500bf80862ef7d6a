"""An analysis of why calls fail, as it stands: each reason's share of the failures."""

import asyncio
from dataclasses import dataclass

from aftercall import stats
from aftercall.clickhouse.features import failures, reasons
from aftercall.clickhouse.features.reasons import Line
from aftercall.schema.reasons import OTHER, UNSORTED, Analysis, Group, Reason
from aftercall.service.context import Context, batched, once

_OTHER = Reason("Other", "None of the named reasons fits.")


@dataclass(frozen=True, slots=True)
class Share:
    count: int
    sorted_count: int
    among: Analysis | Group

    @property
    def share(self) -> float | None:
        return self.count / self.sorted_count if self.sorted_count else None

    @property
    def interval(self) -> stats.Interval | None:
        return stats.wilson(self.count, self.sorted_count) if 0 < self.sorted_count < self.among.failures else None

    @property
    def rate_of_calls(self) -> float | None:
        known = self.among.judged and (self.sorted_count or not self.among.failures)
        return (self.share or 0) * self.among.failures / self.among.judged if known else None


@dataclass(frozen=True, slots=True)
class ReasonShare(Share):
    name: str
    description: str
    other: bool
    groups: list[Share]
    measure_key: str
    lines: list[Line]

    async def examples(self, context: Context, limit: int) -> list[tuple[Line, str]]:
        """Newest first, each with what the judge now says. A call that has since passed is left out."""
        newest = sorted(self.lines, key=lambda line: line.started_at, reverse=True)[:limit]
        texts = await asyncio.gather(
            *(batched(failures.lines)(context, x.session_id, self.measure_key) for x in newest)
        )
        return [(line, text) for line, text in zip(newest, texts, strict=True) if text is not None]


@dataclass(frozen=True, slots=True)
class Shares:
    sample_size: int
    sorted_count: int
    sorted_by_group: list[int]
    reasons: list[ReasonShare]
    """Commonest first, then Other. None is empty."""


async def of(context: Context, analysis: Analysis) -> Shares:
    sample = await once(reasons.lines)(context, analysis.id)
    done = [line for line in sample if line.reason != UNSORTED]

    def by_group(lines: list[Line]) -> list[int]:
        return [sum(line.group_number == number for line in lines) for number in range(1, len(analysis.groups) + 1)]

    found, in_all = [], by_group(done)
    for number, reason in [*enumerate(analysis.reasons, 1), (OTHER, _OTHER)]:
        if lines := [line for line in done if line.reason == number]:
            groups = [*map(Share, by_group(lines), in_all, analysis.groups)]
            named = (reason.name, reason.description, number == OTHER)
            found.append(ReasonShare(len(lines), len(done), analysis, *named, groups, analysis.subject, lines))
    return Shares(len(sample), len(done), in_all, sorted(found, key=lambda reason: (reason.other, -reason.count)))
