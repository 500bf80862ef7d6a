"""When a call's turns were spoken, and what its replies waited for. None of it is part of the transcript."""

from dataclasses import dataclass
from enum import StrEnum


class Stage(StrEnum):
    REPLY = "REPLY"
    """The caller's whole wait. The other stages are parts of it, and may overlap."""
    END_OF_TURN = "END_OF_TURN"
    TRANSCRIPTION = "TRANSCRIPTION"
    MODEL = "MODEL"
    SPEECH = "SPEECH"


@dataclass(frozen=True, slots=True)
class Latency:
    stage: Stage
    ms: float
    turn: int = 0
    """The turn's number, or 0 when the client does not say which turn it measured."""


@dataclass(frozen=True, slots=True)
class TurnTime:
    """In milliseconds since the call started."""

    turn: int
    start_ms: int
    end_ms: int | None = None
