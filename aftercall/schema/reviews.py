"""What people say of the judge's answers."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A person's own answer, not "right" or "wrong", so that it still means the same under a new verdict."""

    session_id: str
    subject: str
    """The key of the measure."""
    question: str
    digest: int
    value: float
    note: str
    reviewed_at: datetime
    drawn: bool = False
    """It answers a draw. Only the store's own record of draws sets this."""

    def fits(self, question: str, digest: int) -> bool:
        """False once the question is reworded, or a late piece has changed the transcript."""
        return (self.question, self.digest) == (question, digest)


@dataclass(frozen=True, slots=True)
class Judge:
    """One model, under one version of the prompt, on one wording."""

    id: str
    model: str
    question: str
    judged_count: int
    yes_count: int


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
