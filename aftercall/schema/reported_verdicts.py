"""Verdicts as an export writes them and an import reads them."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Self

from aftercall.schema.verdicts import GOAL_PREFIX, MONITOR_PREFIX, Verdict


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
    met: bool
    what_went_wrong: str = ""

    @classmethod
    def of(cls, v: Verdict) -> Self:
        shared = _shared_fields(v)
        return cls(name=v.name, description=v.question, met=bool(v.value), what_went_wrong=v.what_went_wrong, **shared)

    def on_transcript(self, digest: int) -> Verdict:
        shared = _shared_fields(self, digest=digest, what_went_wrong=self.what_went_wrong)
        return Verdict(measure=GOAL_PREFIX + self.name, question=self.description, value=float(self.met), **shared)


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
