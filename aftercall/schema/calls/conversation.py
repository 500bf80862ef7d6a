"""A call as its client told it, whichever framework that was. Unknown text is empty; unknown numbers are None."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Self

from aftercall.schema.calls.compact import Compact
from aftercall.schema.calls.endings import EndReason
from aftercall.schema.calls.outcomes import Outcome
from aftercall.schema.calls.timing import Latency, TurnTime
from aftercall.schema.calls.verdicts import GOAL_PREFIX, Verdict

MAX_ID_BYTES = 512
BEFORE_CONDITION = "\x1f"
"""Parts a goal's description from its condition. It is a control character, which no one types."""
PLACEHOLDER = re.compile(r"\[(?:CARD|PHONE|EMAIL|ID)_[a-z]{6}\]")
"""What masking leaves in place of a value."""


class Role(StrEnum):
    USER = "USER"
    ASSISTANT = "ASSISTANT"
    TOOL = "TOOL"


class Turn(Compact, frozen=True):
    """One message, or one tool call: then `text` is its result and `tool_arguments` is JSON."""

    role: Role
    text: str
    tool_name: str = ""
    tool_arguments: str = ""
    tool_failed: bool = False
    interrupted: bool = False
    latency_ms: float | None = None
    """How long the caller waited for this reply: end to end where known, else to the model's first token."""


def transcript_digest(turns: Iterable[Turn]) -> int:
    """Identifies what the judge reads. Spacing is left out, since the sources of one call differ in it."""
    lines = []
    for turn in turns:
        flag = turn.tool_failed if turn.role is Role.TOOL else turn.interrupted
        parts = (turn.role, turn.text, turn.tool_name, turn.tool_arguments, "1" if flag else "0")
        lines += [b" ".join(part.encode().split()) for part in parts]
    return int.from_bytes(hashlib.sha256(b"\n".join(lines)).digest()[:8], "little")


class GoalSource(StrEnum):
    TAG = "TAG"
    AGENT = "AGENT"


@dataclass(frozen=True, slots=True)
class Goal:
    name: str
    description: str
    source: GoalSource = GoalSource.TAG
    when: str = ""
    """Its condition. Empty if it always applies."""

    @classmethod
    def worded(cls, name: str, question: str, source: GoalSource = GoalSource.TAG) -> Self:
        description, _, when = question.partition(BEFORE_CONDITION)
        return cls(name, description, source, when)

    @property
    def key(self) -> str:
        return GOAL_PREFIX + self.name

    @property
    def question(self) -> str:
        """Its whole wording, as verdicts and reviews hold it."""
        return self.description + BEFORE_CONDITION + self.when if self.when else self.description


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
    dimensions: Mapping[str, str] = field(default_factory=dict, hash=False)
    goals: tuple[Goal, ...] = ()
    turns: tuple[Turn, ...] = ()
    evaluations: tuple[Evaluation, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    span_count: int = 0
    close_reason: str = ""
    """The client's own word for `end_reason`."""
    end_reason: EndReason = EndReason.UNKNOWN
    cost_usd: float | None = None
    turn_times: tuple[TurnTime, ...] = ()
    latencies: tuple[Latency, ...] = ()
    """Those of each stage, and those of whole replies where the turns have none."""
    longest_silence_ms: int | None = None
    recording_start_ms: int = 0
    """How long after the call's start its recording begins."""
    simulated: bool = False
    has_recording: bool = False
    recording_url: str = ""
    """Where another system keeps its recording."""
    provisional: bool = False
    content_hint: str = ""
    """When words are known to be missing: which, and what setting to change. Such a call is not judged."""
    fault: str = ""
    """Why the pieces do not make one call, such as reports that name two agents."""
    verdicts: tuple[Verdict, ...] = ()
    """A client sends verdicts only when it imports an export."""

    @property
    def reached(self) -> bool:
        """A call that never reached a person is counted, and is not judged."""
        return self.end_reason is not EndReason.NOT_REACHED

    @property
    def digest(self) -> int:
        return transcript_digest(self.turns)

    @property
    def goal_verdicts(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.is_on_goal]

    @property
    def monitor_verdicts(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.is_on_goal]

    def verdict_on(self, measure: str) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.measure == measure), None)
