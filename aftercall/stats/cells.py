"""What the store knows about one row of an experiment."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple, Protocol

from aftercall.stats.samples import Sample, Scale


class Counted(Protocol):
    """Some judged calls: how many, and the sums of their values and squares."""

    @property
    def judged(self) -> int: ...
    @property
    def total(self) -> float: ...
    @property
    def squares(self) -> float: ...


class Cell(NamedTuple):
    """The judged calls of one arm, agent, judge and UTC day. A tuple, since a query returns thousands."""

    arm: Literal["A", "B"]
    agent: str
    judge: str
    """Whatever decides how a call is judged: the model, with the monitor's revision or the goal's description."""
    day: date
    judged: int
    """At least 1."""
    total: float
    """The sum of the values, in the scale's own units."""
    squares: float
    first_call: datetime
    last_call: datetime


@dataclass(frozen=True, slots=True)
class Arm:
    label: str
    eligible: int
    """Calls that this row applies to, judged or not."""
    failed: int = 0
    """Calls whose judgement was attempted and failed."""
    not_applicable: int = 0
    """Calls on which the row's condition did not hold. They are not eligible."""


def pool(cells: Iterable[Cell], scale: Scale) -> Sample:
    judged = total = squares = 0.0
    for cell in cells:
        judged += cell.judged
        total += cell.total
        squares += cell.squares
    return scale.sample(judged, total, squares)
