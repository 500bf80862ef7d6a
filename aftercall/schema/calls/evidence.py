"""What was stored for one call, as assembly reads it back.

Attribute values are text, as in the store: numbers and booleans are spelled out ("3", "true"), arrays and maps are
JSON, and bytes are base64. A log's body follows the same rule.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum

Attributes = dict[str, str]


@dataclass(frozen=True, slots=True)
class SpanEvent:
    name: str
    time_ns: int
    attributes: Attributes


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    session_id: str
    """The call that the span itself names, or empty when it joins by its trace."""
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    scope: str
    start_ns: int
    end_ns: int
    failed: bool
    status_message: str
    attributes: Attributes
    resource: Attributes
    events: tuple[SpanEvent, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class LogRecord:
    session_id: str
    trace_id: str
    span_id: str
    scope: str
    event_name: str
    time_ns: int
    """The record's own time, or the time it was observed when it has none."""
    position: int
    """Its place in the request that carried it, which orders records with equal times."""
    body: str
    attributes: Attributes
    resource: Attributes


class LogUse(IntEnum):
    """What assembly makes of a log record."""

    NONE = 0
    SPARE = 1
    """It repeats a report, and is read only for a call that lacks the report."""
    CONVERSATION = 2


class ReportKind(StrEnum):
    SESSION = "session"
    LIVEKIT = "livekit"


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A whole call, told by the client once it has ended."""

    session_id: str
    kind: ReportKind
    body: str
    """JSON, in the shape of its kind."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """No piece is here twice. Each list is in an order that depends on its content alone, never on arrival."""

    session_id: str
    provisional: bool
    """Nothing names this call, so `session_id` is the id of its one trace."""
    first_received_at: datetime
    last_received_at: datetime
    spans: list[Span]
    """By start time."""
    logs: list[LogRecord]
    """By time, then position."""
    reports: list[Report]

    @property
    def piece_count(self) -> int:
        return len(self.spans) + len(self.logs) + len(self.reports)
