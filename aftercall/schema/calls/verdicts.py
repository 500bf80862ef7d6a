"""Answers about one call."""

from dataclasses import dataclass
from datetime import datetime

# A measure's key starts with its kind, so that a goal and a monitor never share one.
GOAL_PREFIX, MONITOR_PREFIX = "goal:", "monitor:"


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """One judge's answer to one question about one transcript."""

    measure: str
    """The key of the goal or the monitor."""
    question: str
    """The goal's wording, or the monitor's revision."""
    value: float | None
    """1 for met or flagged, 0 for not, or the score. None if a condition does not hold, or a rule cannot tell."""
    reasoning: str
    what_went_wrong: str = ""
    """Only an unmet goal has this."""
    turns: tuple[int, ...]
    """The turns relied on, numbered from 1."""
    digest: int
    """The digest of the transcript that was judged."""
    judge_model: str
    """Empty for a rule, which uses no model."""
    judge_prompt: int = 0
    """The version of the judge's prompt."""
    judged_at: datetime
    shortened: bool = False
    """Tool payloads were cut to fit the model."""

    @property
    def is_on_goal(self) -> bool:
        return self.measure.startswith(GOAL_PREFIX)

    @property
    def applies(self) -> bool:
        """False when the judge found that the question's condition does not hold."""
        return self.value is not None or not self.judge_model

    @property
    def name(self) -> str:
        """The goal's name, or the monitor's id."""
        return self.measure.partition(":")[2]

    def replaced(self, at: datetime) -> "ReplacedVerdict":
        judge = (self.judge_model, self.judge_prompt)
        return ReplacedVerdict(self.measure, self.question, self.value, self.digest, *judge, at)


@dataclass(frozen=True, slots=True)
class ReplacedVerdict:
    """What is kept of a verdict once its question is reworded and asked again. Concluded experiments still count it."""

    measure: str
    question: str
    value: float | None
    digest: int
    judge_model: str
    judge_prompt: int
    replaced_at: datetime
