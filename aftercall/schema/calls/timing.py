"""When a call's turns were spoken, and what its replies waited for. None of it is part of the transcript."""

from enum import StrEnum

from aftercall.schema.calls.compact import Compact


class Stage(StrEnum):
    REPLY = "REPLY"
    """The caller's whole wait. The other stages are parts of it, and may overlap."""
    END_OF_TURN = "END_OF_TURN"
    TRANSCRIPTION = "TRANSCRIPTION"
    MODEL = "MODEL"
    SPEECH = "SPEECH"


class Latency(Compact, frozen=True):
    stage: Stage
    ms: float
    turn: int = 0
    """The turn's number, or 0 when the client does not say which turn it measured."""


class TurnTime(Compact, frozen=True):
    """In milliseconds since the call started."""

    turn: int
    start_ms: int
    end_ms: int | None = None
