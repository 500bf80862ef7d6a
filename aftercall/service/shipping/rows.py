"""What one goal or monitor says of a candidate. No I/O."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

from aftercall.schema.measures import Measure
from aftercall.schema.text import counted
from aftercall.service.shipping import wording
from aftercall.service.shipping.tally import Side, Tally
from aftercall.stats.shipping import Finding


class CheckResult(StrEnum):
    PASSED = "PASSED"
    FAILED = "FAILED"
    WAITING = "WAITING"
    CANNOT_TELL = "CANNOT_TELL"
    NOT_COMPARED = "NOT_COMPARED"
    """Only a row has this one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    measure: Measure
    baseline: Side
    candidate: Side
    limit: float | None
    finding: Finding | None = None
    result: CheckResult = CheckResult.WAITING
    label: str = "Waiting"
    reason: str = ""

    @property
    def gap(self) -> float | None:
        """The candidate less the baseline, in the measure's own units."""
        return self.finding.gap * self._width * (1 if self.measure.higher_is_better else -1) if self.finding else None

    @property
    def p_value(self) -> float | None:
        return self.finding.p if self.finding else None

    @property
    def smallest_drop(self) -> float | None:
        return self.finding.smallest_drop * self._width if self.finding and self.finding.smallest_drop else None

    @property
    def _width(self) -> float:
        return self.measure.high - self.measure.low

    @property
    def cells(self) -> list[str]:
        """In the order of `HEADINGS`."""
        measure, gap, drop = self.measure, self.gap, self.smallest_drop
        figures = ["-", "-", "-"]
        if self.finding and gap is not None:
            catches = wording.distance(measure, drop) if drop else "none"
            figures = [wording.change(measure, gap), wording.chance(self.finding.p), catches]
        return [measure.name, self._cell(self.baseline), self._cell(self.candidate), *figures, self.label]

    def _cell(self, side: Side) -> str:
        level = "" if side.mean is None else f"{wording.level(self.measure, side.mean)} of {side.judged:,}"
        others = {"not applicable": side.not_applicable, "lacking": side.lacking}
        return ", ".join(filter(None, [level, *(f"{n:,} {what}" for what, n in others.items() if n)])) or "-"


HEADINGS = ("Goal or monitor", "Baseline", "Candidate", "Change", "p", "Smallest drop", "Result")


def waiting(tally: Tally, limit: float | None) -> Row:
    """A check is one look, so nothing is tested until every call is in."""
    return Row(measure=tally.measure, baseline=tally.baseline, candidate=tally.candidate, limit=limit)


def decided(tally: Tally, limit: float | None, finding: Finding | None, baseline: str, candidate: str) -> Row:
    result, label, reason = _decide(tally, limit, finding, baseline, candidate)
    sides = {"baseline": tally.baseline, "candidate": tally.candidate}
    return Row(measure=tally.measure, limit=limit, finding=finding, result=result, label=label, reason=reason, **sides)


def _decide(
    tally: Tally, limit: float | None, finding: Finding | None, baseline: str, candidate: str
) -> tuple[CheckResult, str, str]:
    """A row fails only if it would whatever the lacking verdicts said, and passes only if none is lacking."""
    measure, mean = tally.measure, tally.candidate.mean
    bound, side = ("floor", "under") if measure.higher_is_better else ("ceiling", "over")
    if finding and finding.is_worse:
        size = wording.distance(measure, finding.gap * (measure.high - measure.low))
        return CheckResult.FAILED, "Worse", f"It is worse than with {baseline} by {size}."
    if limit is not None and mean is not None and _breaks(measure, tally.candidate, limit):
        reason = f"It is at {wording.level(measure, mean)}, {side} its {bound} of {wording.level(measure, limit)}."
        return CheckResult.FAILED, f"{side.title()} {bound}", reason
    lacks = [
        f"{counted(count)} of {version} {lack.value}."
        for version, its in ((candidate, tally.candidate), (baseline, tally.baseline))
        for lack, count in its.lacks.items()
    ]
    if limit is not None and mean is None and not lacks:
        lacks.append(f"It has a {bound}, and applied to no call of {candidate}.")
    if lacks:
        return CheckResult.CANNOT_TELL, "Cannot tell", " ".join(lacks)
    if finding or limit is not None:
        return CheckResult.PASSED, "No clear drop" if finding else f"Within {bound}", ""
    reason = "No calls of the two versions can be compared on it." if baseline else f"It has no {bound}."
    return CheckResult.NOT_COMPARED, "Not compared", reason


def _breaks(measure: Measure, side: Side, limit: float) -> bool:
    best, sign = (measure.high, 1) if measure.higher_is_better else (measure.low, -1)
    return sign * (fmean(side.values + [best] * side.lacking) - limit) < -1e-9
