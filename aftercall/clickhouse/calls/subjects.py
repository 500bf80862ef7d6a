"""One subject's verdict in a row of `sessions`, as SQL."""

from dataclasses import dataclass, replace
from typing import Self

from aftercall.clickhouse.calls.conditions import CallFilter, Measure, Params, State
from aftercall.schema.subjects import Subject, subject_key


@dataclass(frozen=True, slots=True)
class JudgedCalls:
    """The expressions hold in rows that `where` lets through."""

    where: str
    value: str
    failed: str
    line: str
    """What went wrong, or why the flag was raised."""
    judge: str
    digest: str

    @classmethod
    def of(cls, subject: Subject, calls: CallFilter, bind: Params) -> Self:
        measure, place = Measure.of(subject, bind), f"indexOf(verdicts.measure, {bind(subject_key(subject))})"
        failed, line = (0, "what_went_wrong") if isinstance(subject, str) else (1, "reasoning")
        return cls(
            where=replace(calls, subject=subject, states=(State.JUDGED,)).sql(bind),
            value=measure.value,
            failed=f"{measure.value} = {failed}",
            line=f"verdicts.{line}[{place}]",
            judge=measure.judge,
            digest=f"verdicts.digest[{place}]",
        )
