"""What one source says about a call. Assembly weighs the readings of reports, uploads and spans against each other."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import astuple

from aftercall.frameworks.messages import Message
from aftercall.frameworks.metrics.cost import ModelUse
from aftercall.schema.calls.conversation import Evaluation, Goal
from aftercall.schema.calls.dimensions import Pair
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.outcomes import Outcome
from aftercall.schema.calls.reported_verdicts import ReportedGoalVerdict, ReportedMonitorVerdict
from aftercall.schema.calls.timing import Latency

UNKNOWN_AGENT = "unknown"


class Reading(Struct, frozen=True):
    framework: str = ""
    agent_id: str = ""
    """An id that the client stated outright, which outranks a tag."""
    fallback_agent_id: str = ""
    """The framework's name for the agent, which a tag outranks."""
    service_name: str = ""
    agent_name: str = ""
    account_ids: Sequence[str] = ()
    """Every account that it names outside its tags."""
    tags: Sequence[str] = ()
    metadata: Sequence[Pair] = ()
    model: str = ""
    goals: Sequence[Goal] = ()
    prompt_versions: frozenset[str] = frozenset()
    version_derived: bool = False
    versions_mixed: bool = False
    system_prompt: str = ""
    fallback_system_prompt: str = ""
    """A prompt that may hold text made for this one call, and so makes a poor fingerprint."""
    messages: Sequence[Message] = ()
    repeats_transcript: bool = False
    """It has a transcript too, which was left unread since a better source has one."""
    starts: Sequence[datetime | None] = ()
    ends: Sequence[datetime | None] = ()
    """Candidates, best first. The first that is plausible counts."""
    evaluations: Sequence[Evaluation] = ()
    outcomes: Sequence[Outcome] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    """Of the whole call, as the client states it."""
    model_uses: Sequence[ModelUse] = ()
    latencies: Sequence[Latency] = ()
    """The latencies that belong to no message."""
    close_reason: str = ""
    end_reason: EndReason | None = None
    simulated: bool = False
    has_recording: bool = False
    recording_url: str = ""
    recording_start: datetime | float | None = None
    """By the clock, or in milliseconds since the call started."""
    content_hint: str = ""
    fault: str = ""
    verdicts: Sequence[ReportedGoalVerdict | ReportedMonitorVerdict] = ()


def merged(readings: Sequence[Reading]) -> Reading:
    """Each field from the first reading that has it."""
    best = readings[0] if readings else Reading()
    for other in readings[1:]:
        best = Reading(*[ours or theirs for ours, theirs in zip(astuple(best), astuple(other), strict=True)])
    return best
