"""An analysis of why calls fail, as it stands: each reason's share of the failures."""

import asyncio
from dataclasses import dataclass, replace
from typing import TypeVar

from aftercall import stats
from aftercall.clickhouse.features import failures, reasons
from aftercall.clickhouse.features.reasons import Line
from aftercall.schema.features.reasons import OTHER, UNSORTED, Analysis, Group, Reason
from aftercall.schema.selection import Selection
from aftercall.service.context import Context, batched, once

Among = TypeVar("Among", Analysis, Group)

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

    @property
    def calls(self) -> Selection:
        return Selection(session_ids=tuple(line.session_id for line in self.lines))

    async def examples(self, context: Context, limit: int) -> list[tuple[Line, str]]:
        """Newest first, each with what the judge now says. A call that has since passed is left out."""
        newest = sorted(self.lines, key=lambda line: line.started_at, reverse=True)[:limit]
        texts = await asyncio.gather(
            *(batched(failures.lines)(context, x.session_id, self.measure_key) for x in newest)
        )
        return [(line, text) for line, text in zip(newest, texts, strict=True) if text is not None]


@dataclass(frozen=True, slots=True)
class Shares:
    analysis: Analysis
    """With its counts of failures as they now stand."""
    passed_count: int
    sample_size: int
    sorted_count: int
    sorted_by_group: list[int]
    reasons: list[ReasonShare]
    """Commonest first, then Other. None is empty."""


async def of(context: Context, analysis: Analysis) -> Shares:
    """Calls that no longer fail, as after a re-judge, are in no count."""
    drawn = await once(reasons.lines)(context, analysis.id)
    failing = await once(failures.still_failing)(context, tuple(line.session_id for line in drawn), analysis.subject)
    sample = [line for line in drawn if line.session_id in failing]
    done = [line for line in sample if line.reason != UNSORTED]

    def by_group(lines: list[Line]) -> list[int]:
        return [sum(line.group_number == number for line in lines) for number in range(1, len(analysis.groups) + 1)]

    groups_now = map(_scaled, analysis.groups, by_group(sample), by_group(drawn))
    analysis = replace(_scaled(analysis, len(sample), len(drawn)), groups=tuple(groups_now))
    found, in_all = [], by_group(done)
    for number, reason in [*enumerate(analysis.reasons, 1), (OTHER, _OTHER)]:
        if lines := [line for line in done if line.reason == number]:
            groups = [*map(Share, by_group(lines), in_all, analysis.groups)]
            named = (reason.name, reason.description, number == OTHER)
            found.append(ReasonShare(len(lines), len(done), analysis, *named, groups, analysis.subject, lines))
    found.sort(key=lambda reason: (reason.other, -reason.count))
    return Shares(analysis, len(drawn) - len(sample), len(sample), len(done), in_all, found)


def _scaled(among: Among, still_failing: int, sampled: int) -> Among:
    return replace(among, failures=round(among.failures * still_failing / sampled)) if sampled else among
