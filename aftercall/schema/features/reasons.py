"""Why calls fail: the failures of one goal or flag, sorted under a few names."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

MAX_REASONS = 8
MAX_SAMPLE = 1_000
"""Failures that are sorted. Past this, they are drawn at random."""
NAMING_LINES = 200
LINES_PER_REQUEST = 50
_LONGEST_LINE = 300

# Where a line stands when it is under no name. The names are numbered from 1.
UNSORTED, OTHER = -1, 0


def as_read(line: str) -> str:
    """What the model reads of a line. Failures that are worded alike are sorted once."""
    return " ".join(line.split())[:_LONGEST_LINE]


class AnalysisStatus(StrEnum):
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    FAILED = "FAILED"


@dataclass(frozen=True, slots=True)
class Reason:
    name: str
    description: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    """A prompt version, or an experiment's arm, which has no agent."""

    agent_id: str
    label: str
    judged: int
    failures: int


@dataclass(frozen=True, slots=True)
class FailedCall:
    """Its fields are part of each analysis's stored fingerprint."""

    id: str
    agent_id: str
    prompt_version: str
    started_at: datetime
    line: str
    """What went wrong, or why the flag was raised."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    id: str
    topic: str
    """The same for every analysis of one measure and filter, whatever its dates."""
    fingerprint: str
    """The same only if the model would be asked the same."""
    subject: str
    """The key of the measure."""
    question: str
    """The goal's name, or the flag's instructions."""
    created_at: datetime
    started_from: datetime | None
    started_before: datetime | None
    judged: int
    failures: int
    groups: tuple[Group, ...]
    status: AnalysisStatus = AnalysisStatus.RUNNING
    reasons: tuple[Reason, ...] = ()
    attempts: int = 0
    """Since the last step that went well."""
    error: str = ""
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
