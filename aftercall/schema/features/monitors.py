"""Checks that are defined on the server."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from aftercall.schema.calls.conversation import Role
from aftercall.schema.calls.verdicts import MONITOR_PREFIX
from aftercall.schema.times import EPOCH


class MonitorKind(StrEnum):
    FLAG = "FLAG"
    SCORE = "SCORE"
    RULE = "RULE"


class RuleKind(StrEnum):
    PHRASE_SAID = "PHRASE_SAID"
    TOOL_FAILED = "TOOL_FAILED"
    TOOL_NOT_CALLED = "TOOL_NOT_CALLED"
    DURATION_OVER = "DURATION_OVER"
    INTERRUPTIONS_OVER = "INTERRUPTIONS_OVER"
    LATENCY_OVER = "LATENCY_OVER"

    @property
    def has_limit(self) -> bool:
        return self.endswith("_OVER")


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    kind: RuleKind
    phrases: tuple[str, ...] = ()
    speaker: Role | None = None
    tool_name: str = ""
    limit: float = 0.0
    """Seconds, or a count of interruptions."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """What a monitor asks. Any change to it is a new revision."""

    kind: MonitorKind
    instructions: str = ""
    when: str = ""
    """The condition of a flag or a score. Empty if it always applies."""
    scale_min: float = 0.0
    scale_max: float = 1.0
    rule: Rule | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Monitor:
    id: str
    revision: int
    name: str
    check: Check
    agent_ids: tuple[str, ...]
    """Empty means every agent."""
    enabled: bool
    archived: bool
    created_at: datetime

    @classmethod
    def draft(cls, check: Check) -> Self:
        """One that is being tried, and has not been saved."""
        return cls(
            id="", revision=0, name="", check=check, agent_ids=(), enabled=True, archived=False, created_at=EPOCH
        )

    @property
    def key(self) -> str:
        return MONITOR_PREFIX + self.id

    @property
    def question(self) -> str:
        return str(self.revision)

    @property
    def needs_model(self) -> bool:
        return self.check.kind is not MonitorKind.RULE

    def covers(self, agent_id: str) -> bool:
        return not self.agent_ids or agent_id in self.agent_ids
