"""Verdicts as an export writes them and an import reads them."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Self

from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.verdicts import MONITOR_PREFIX, Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportedVerdict:
    reasoning: str
    turns: tuple[int, ...]
    judge_model: str
    judge_prompt: int = 0
    judged_at: datetime
    shortened: bool = False


def _shared_fields(verdict: Verdict | ReportedVerdict, **more: object) -> dict[str, Any]:
    return {field.name: getattr(verdict, field.name) for field in fields(ReportedVerdict)} | more


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportedGoalVerdict(ReportedVerdict):
    name: str
    description: str
    when: str = ""
    met: bool | None
    """None when the condition does not hold."""
    what_went_wrong: str = ""

    @classmethod
    def of(cls, v: Verdict) -> Self:
        goal, shared = Goal.worded(v.name, v.question), _shared_fields(v, what_went_wrong=v.what_went_wrong)
        met = None if v.value is None else bool(v.value)
        return cls(name=goal.name, description=goal.description, when=goal.when, met=met, **shared)

    def on_transcript(self, digest: int) -> Verdict:
        shared = _shared_fields(self, digest=digest, what_went_wrong=self.what_went_wrong)
        goal, value = Goal(self.name, self.description, when=self.when), None if self.met is None else float(self.met)
        return Verdict(measure=goal.key, question=goal.question, value=value, **shared)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportedMonitorVerdict(ReportedVerdict):
    monitor_id: str
    revision: int
    value: float | None

    @classmethod
    def of(cls, v: Verdict) -> Self:
        return cls(monitor_id=v.name, revision=int(v.question), value=v.value, **_shared_fields(v))

    def on_transcript(self, digest: int) -> Verdict:
        shared = _shared_fields(self, digest=digest)
        return Verdict(
            measure=MONITOR_PREFIX + self.monitor_id, question=str(self.revision), value=self.value, **shared
        )
