"""A call as its client told it, whichever framework that was. Unknown text is empty; unknown numbers are None."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from aftercall.schema.verdicts import GoalVerdict, MonitorVerdict

MAX_ID_BYTES = 512
PLACEHOLDER = re.compile(r"\[(?:CARD|PHONE|EMAIL|ID)_[a-z]{6}\]")
"""What masking leaves in place of a value."""


class Role(StrEnum):
    USER = "USER"
    ASSISTANT = "ASSISTANT"
    TOOL = "TOOL"


@dataclass(frozen=True, slots=True)
class Turn:
    """One message, or one tool call: then `text` is its result and `tool_arguments` is JSON."""

    role: Role
    text: str
    tool_name: str = ""
    tool_arguments: str = ""
    tool_failed: bool = False
    interrupted: bool = False
    latency_ms: float | None = None
    """How long the caller waited for this reply: end to end where known, else to the model's first token."""


class GoalSource(StrEnum):
    TAG = "TAG"
    AGENT = "AGENT"


@dataclass(frozen=True, slots=True)
class Goal:
    name: str
    description: str
    source: GoalSource = GoalSource.TAG


class EvaluationKind(StrEnum):
    JUDGE = "JUDGE"
    OUTCOME = "OUTCOME"


@dataclass(frozen=True, slots=True)
class Evaluation:
    """A judgement that the agent made in its own process."""

    kind: EvaluationKind
    name: str
    verdict: str
    reasoning: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    id: str
    started_at: datetime
    ended_at: datetime
    agent_id: str = ""
    agent_name: str = ""
    account_id: str = ""
    framework: str = ""
    prompt_version: str = ""
    """Empty when the call names two versions, or has neither a version nor a system prompt."""
    version_derived: bool = False
    """The version is a fingerprint of the system prompt."""
    system_prompt: str = ""
    tags: tuple[str, ...] = ()
    goals: tuple[Goal, ...] = ()
    turns: tuple[Turn, ...] = ()
    evaluations: tuple[Evaluation, ...] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    span_count: int = 0
    close_reason: str = ""
    simulated: bool = False
    has_recording: bool = False
    provisional: bool = False
    content_hint: str = ""
    """When the client sent no message content: the setting that turns it on, as a sentence."""
    fault: str = ""
    """Why the pieces do not make one call, such as reports that name two agents."""
    goal_verdicts: tuple[GoalVerdict, ...] = ()
    monitor_verdicts: tuple[MonitorVerdict, ...] = ()
    """A client sends verdicts only when it imports an export."""
