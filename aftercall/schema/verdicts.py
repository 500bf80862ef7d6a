"""Answers about one call."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    reasoning: str
    turns: tuple[int, ...]
    """The turns relied on, numbered from 1."""
    judge_model: str
    """Empty for a rule, which uses no model."""
    judged_at: datetime
    shortened: bool = False
    """Tool payloads were cut to fit the model."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GoalVerdict(Verdict):
    name: str
    description: str
    met: bool
    what_went_wrong: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class MonitorVerdict(Verdict):
    monitor_id: str
    revision: int
    value: float | None
    """1 or 0 for a flag or a rule, or the score. None when the call lacks what a rule measures."""
