"""What people say of the judge's answers."""

from dataclasses import dataclass, fields
from datetime import date, datetime
from enum import IntEnum


@dataclass(frozen=True, slots=True, kw_only=True)
class Label:
    """A person's own answer, not "right" or "wrong", so that it still means the same under a new verdict."""

    question: str
    digest: int
    value: float
    note: str
    reviewed_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Review(Label):
    session_id: str
    subject: str
    """The key of the measure."""
    earlier: tuple[Label, ...] = ()
    """The one that it replaced, if any."""
    drawn: bool = False
    """It answers a draw. Only the store's own record of draws sets this."""

    @property
    def label(self) -> Label:
        return Label(**{part.name: getattr(self, part.name) for part in fields(Label)})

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
    first_day: date
    last_judged_at: datetime


class DrawStage(IntEnum):
    """Of a call that the server chose at random, among those of one pool that got one answer from one judge."""

    OPEN = 0
    SKIPPED = 1
    LABELLED = 2
