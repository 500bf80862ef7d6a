"""What people say of the judge's answers."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from aftercall.schema.session import Session
from aftercall.schema.subjects import goal_key, monitor_key


@dataclass(frozen=True, slots=True)
class Answered:
    """One verdict, whether a goal's or a monitor's."""

    session_id: str
    subject: str
    question: str
    """The goal's wording, or the monitor's revision."""
    turn_count: int
    value: float | None


def answers(call: Session) -> dict[str, Answered]:
    """By subject."""
    found = [(goal_key(v.name), v.description, float(v.met)) for v in call.goal_verdicts]
    both = [*found, *((monitor_key(v.monitor_id), str(v.revision), v.value) for v in call.monitor_verdicts)]
    return {key: Answered(call.id, key, question, len(call.turns), value) for key, question, value in both}


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A person's own answer, not "right" or "wrong", so that it still means the same under a new verdict."""

    session_id: str
    subject: str
    question: str
    turn_count: int
    value: float
    note: str
    reviewed_at: datetime
    drawn: bool = False
    """It answers a draw. Only the store's own record of draws sets this."""

    def fits(self, answered: Answered) -> bool:
        """False once the question is reworded, or a late piece has lengthened the call."""
        return (self.question, self.turn_count) == (answered.question, answered.turn_count)


class DrawStage(IntEnum):
    OPEN = 0
    SKIPPED = 1
    LABELLED = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Draw:
    """The server chose this call for review, at random among those of one pool that got one answer from one judge."""

    session_id: str
    subject: str
    judge: str
    pool: str
    stage: DrawStage = DrawStage.OPEN
