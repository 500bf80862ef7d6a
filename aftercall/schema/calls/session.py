"""A call as aftercall keeps it: the conversation, what is asked about it, and the answers so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import NoReturn, Self

from aftercall.schema.calls.conversation import Conversation, Goal, Turn
from aftercall.schema.calls.verdicts import ReplacedVerdict, Verdict


class SessionStatus(StrEnum):
    OPEN = "OPEN"
    PENDING = "PENDING"
    JUDGED = "JUDGED"
    FAILED = "FAILED"
    NO_TRANSCRIPT = "NO_TRANSCRIPT"
    NOTHING_TO_JUDGE = "NOTHING_TO_JUDGE"


@dataclass(frozen=True, slots=True)
class UnreadTurns(Sequence[Turn]):
    """What a listed call has in place of its turns. They can be counted, and any other use fails loudly."""

    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError("A listed call has no text. Load it whole first.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Session(Conversation):
    """Every verdict in a session is about the turns in that same session."""

    ended: bool
    end_marked: bool = False
    """The client said that the call is over. Otherwise it ended by going idle."""
    resumptions: int = 0
    pieces: int = 0
    """Spans, log records and reports read. It tells a resumed call from a resend."""
    enabled_monitor_ids: tuple[str, ...] = ()
    """Every monitor that was enabled when the call first ended. A late piece may yet change its agent."""
    monitor_ids: tuple[str, ...] = ()
    """The monitors asked about this call, live or by a backfill."""
    attempts: int = 0
    judge_error: str = ""
    """Why the last attempt failed."""
    given_up_at: datetime | None = None
    judge_input_tokens: int = 0
    judge_output_tokens: int = 0
    replaced_verdicts: tuple[ReplacedVerdict, ...] = ()
    """Oldest first."""

    @property
    def endings(self) -> int:
        """How often it has ended. A call that has resumed is open, but has ended before."""
        return self.resumptions + self.ended

    @property
    def judgeable(self) -> bool:
        return self.ended and self.reached and bool(self.turns) and not (self.fault or self.content_hint)

    @property
    def unjudged_goals(self) -> tuple[Goal, ...]:
        judged = {verdict.name for verdict in self.goal_verdicts}
        return tuple(goal for goal in self.goals if goal.name not in judged)

    @property
    def unjudged_monitor_ids(self) -> tuple[str, ...]:
        judged = {verdict.name for verdict in self.monitor_verdicts}
        return tuple(id for id in self.monitor_ids if id not in judged)

    @property
    def status(self) -> SessionStatus:
        if not self.ended:
            return SessionStatus.OPEN
        if self.fault:
            return SessionStatus.FAILED
        if self.reached and (not self.turns or self.content_hint):
            return SessionStatus.NO_TRANSCRIPT
        if self.reached and (self.unjudged_goals or self.unjudged_monitor_ids):
            return SessionStatus.FAILED if self.given_up_at else SessionStatus.PENDING
        return SessionStatus.JUDGED if self.verdicts else SessionStatus.NOTHING_TO_JUDGE

    @property
    def failure(self) -> str | None:
        return (self.fault or self.judge_error) if self.status is SessionStatus.FAILED else None

    @property
    def duration_ms(self) -> int | None:
        """Unknown while the call is open, and when it lacks a start or an end, since its two times are then equal."""
        timed = self.ended and self.ended_at > self.started_at
        return round((self.ended_at - self.started_at).total_seconds() * 1000) if timed else None

    def with_verdicts(self, given: Iterable[Verdict]) -> Self:
        """Each replaces the verdict that it had. One on another transcript, or on a reworded goal, is dropped."""
        if not (given := list(given)):
            return self
        digest, worded = self.digest, {(goal.key, goal.question) for goal in self.goals}
        fitting = (v for v in given if v.digest == digest and (not v.is_on_goal or (v.measure, v.question) in worded))
        latest = {verdict.measure: verdict for verdict in (*self.verdicts, *fitting)}
        successors = ((old, latest[old.measure]) for old in self.verdicts)
        reworded = (old.replaced(new.judged_at) for old, new in successors if new.question != old.question)
        return replace(
            self,
            verdicts=tuple(sorted(latest.values(), key=lambda verdict: not verdict.is_on_goal)),
            replaced_verdicts=(*self.replaced_verdicts, *reworded),
            monitor_ids=tuple(sorted({*self.monitor_ids, *(v.name for v in latest.values() if not v.is_on_goal)})),
        )
