"""One subject's verdict in a row of `sessions`, as SQL."""

from dataclasses import dataclass, replace
from typing import Self

from aftercall.clickhouse.calls.conditions import CallFilter, Measure, Params, State
from aftercall.schema.subjects import Subject


@dataclass(frozen=True, slots=True)
class JudgedCalls:
    """The expressions hold in rows that `where` lets through."""

    where: str
    value: str
    failed: str
    line: str
    """What went wrong, or why the flag was raised."""
    judge: str

    @classmethod
    def of(cls, subject: Subject, calls: CallFilter, bind: Params) -> Self:
        value = Measure.of(subject, bind).value
        if isinstance(subject, str):
            verdicts, place = "goal_verdicts", f"indexOf(goal_verdicts.name, {bind(subject)})"
            failed, line, question = f"{value} = 0", "what_went_wrong", "description"
        else:
            verdicts, place = "monitor_verdicts", f"indexOf(monitor_verdicts.monitor_id, {bind(subject.id)})"
            failed, line, question = f"{value} = 1", "reasoning", "revision"
        return cls(
            where=replace(calls, subject=subject, states=(State.JUDGED,)).sql(bind),
            value=value,
            failed=failed,
            line=f"{verdicts}.{line}[{place}]",
            judge=judge_id(f"{verdicts}.judge_model[{place}]", f"{verdicts}.{question}[{place}]"),
        )


def judge_id(model: str, question: str) -> str:
    """Verdicts of one model on one wording share this."""
    return f"lower(hex(cityHash64(toString({model}), toString({question}))))"
