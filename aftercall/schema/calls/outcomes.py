"""What really happened after a call, as another system tells it: a booking, a payment, a rating."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

OUTCOME_PREFIX = "outcome:"
LONGEST_NAME = 200
LARGEST_VALUE = 1e15
MAX_PER_CALL = 100
MAX_LISTED = 200


@dataclass(frozen=True, slots=True)
class Outcome:
    name: str
    value: float
    """Yes is 1, and no is 0."""
    at: datetime


def latest(outcomes: Collection[Outcome]) -> tuple[Outcome, ...]:
    """For each name, the one with the latest `at`. Of those that tie, the last one given wins."""
    if not outcomes:
        return ()
    by_name = {outcome.name: outcome for outcome in sorted(outcomes, key=lambda outcome: outcome.at)}
    newest = sorted(by_name.values(), key=lambda outcome: (outcome.at, outcome.name))[-MAX_PER_CALL:]
    return tuple(sorted(newest, key=lambda outcome: outcome.name))


@dataclass(frozen=True, slots=True)
class SentOutcome:
    """One that has been received, and is not yet in its call."""

    session_id: str
    name: str
    value: float
    at: datetime
    received_at: datetime

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.name, self.value, self.at)


@dataclass(frozen=True, slots=True)
class Unmatched:
    name: str
    count: int
    last_session_id: str
    last_received_at: datetime


@dataclass(frozen=True, slots=True)
class Declaration:
    """What a user says about an outcome, which its values cannot tell."""

    name: str
    no_after_hours: float | None = None
    """A call that still lacks the outcome this long after its end has the value 0."""
    low: float | None = None
    high: float | None = None
    higher_is_better: bool = True


@dataclass(frozen=True, slots=True)
class Received:
    """The values of one outcome that calls hold."""

    name: str
    calls: int = 0
    numbers: int = 0
    """Values other than yes and no."""
    least: float = 0
    greatest: float = 0
    first_days: tuple[tuple[str, date], ...] = ()
    """For each agent, the day of its first call with this outcome. Silence means nothing before that day."""


@dataclass(frozen=True, slots=True)
class OutcomeDefinition:
    declared: Declaration
    received: Received

    @property
    def is_yes_or_no(self) -> bool:
        return self.declared.low is None and not self.received.numbers

    @property
    def has_fixed_scale(self) -> bool:
        return self.declared.low is not None or (self.is_yes_or_no and bool(self.received.calls))

    @property
    def scale(self) -> tuple[float, float]:
        """As declared, or else as wide as the values so far."""
        declared, received = self.declared, self.received
        if declared.low is not None and declared.high is not None:
            return declared.low, declared.high
        if self.is_yes_or_no:
            return 0, 1
        values = [received.least, received.greatest, *[0] * (declared.no_after_hours is not None)]
        return min(values), max(values) if max(values) > min(values) else min(values) + 1

    @property
    def only_yes(self) -> bool:
        """Its sender probably reports successes alone, and the rate of 100% means nothing."""
        return self.is_yes_or_no and self.received.least == 1 and self.declared.no_after_hours is None

    @property
    def out_of_range(self) -> bool:
        low, high = self.scale
        return bool(self.received.calls) and not low <= self.received.least <= self.received.greatest <= high
