"""The result of one row of an experiment. Values and gaps are in the row's own units; a rate runs from 0 to 1."""

from dataclasses import dataclass
from enum import StrEnum

from aftercall.stats.samples import Interval, Scale


class ExperimentVerdict(StrEnum):
    NEEDS_CALLS = "NEEDS_CALLS"
    NO_CLEAR_DIFFERENCE = "NO_CLEAR_DIFFERENCE"
    WINNER_WITHHELD = "WINNER_WITHHELD"
    A_WINS = "A_WINS"
    B_WINS = "B_WINS"


class SinceChange(StrEnum):
    HIGHER = "HIGHER"
    LOWER = "LOWER"


class WithheldReason(StrEnum):
    NO_SHARED_JUDGE = "NO_SHARED_JUDGE"
    CALL_MIX = "CALL_MIX"
    DAILY_SWINGS = "DAILY_SWINGS"
    JUDGE_FAILURES = "JUDGE_FAILURES"
    DIFFERENT_AGENTS = "DIFFERENT_AGENTS"
    TOO_FEW_DAYS = "TOO_FEW_DAYS"
    TREND = "TREND"
    DIMENSION_MIX = "DIMENSION_MIX"
    CONDITION_SHARE = "CONDITION_SHARE"


@dataclass(frozen=True, slots=True)
class Withheld:
    reason: WithheldReason
    checked_gap: float | None
    """B minus A under the check that failed. None when the arms have no calls to compare like for like."""
    dimension: str = ""
    """For DIMENSION_MIX, the key in which the arms differ."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ArmResult:
    label: str
    eligible: int
    judged: int
    value: float | None
    """The rate or mean over judged calls."""
    variance: float | None
    """Of one call's value."""

    @property
    def coverage(self) -> float | None:
        return self.judged / self.eligible if self.eligible else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    scale: Scale
    higher_is_better: bool
    a: ArmResult
    b: ArmResult
    gap: float | None
    """B minus A. None until both arms have a judged call."""
    interval: Interval | None
    """Of the gap. It and the p-value stay valid under repeated looks, and are None while calls are needed."""
    p_value: float | None
    verdict: ExperimentVerdict
    withheld: Withheld | None
    since_change: SinceChange | None
    """Set when the winner comes from arms that ran one after the other."""
    summary: str
    """The verdict in a few words."""
    explanation: str
    """What the verdict means, for a reader who knows no statistics."""
    caveats: tuple[str, ...]
    """Sentences to show beside the verdict."""

    @property
    def has_winner(self) -> bool:
        return self.verdict in (ExperimentVerdict.A_WINS, ExperimentVerdict.B_WINS)

    @property
    def worst_loss(self) -> float | None:
        """The most by which B could be worse than A, within the interval."""
        if self.interval is None:
            return None
        return max(0.0, -self.interval.low if self.higher_is_better else self.interval.high)
