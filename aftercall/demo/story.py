"""One invented conversation, written together with what a good judge would say about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random

import orjson
from msgspec.structs import replace

from aftercall.schema.calls.conversation import Evaluation, Goal, Role, Turn


@dataclass(frozen=True, slots=True)
class Cause:
    """A way in which calls fail, as the scripted judge names it when asked why."""

    name: str
    description: str


@dataclass(frozen=True, slots=True)
class Finding:
    value: float
    """1 for met or flagged, 0 for not, or the score."""
    reasoning: str
    turns: tuple[int, ...] = ()
    what_went_wrong: str | None = None
    cause: Cause | None = None


@dataclass(slots=True)
class Story:
    """Each method that adds a turn returns its number. Given several wordings, it picks one."""

    random: Random
    started_at: datetime
    age: timedelta
    turns: list[Turn] = field(default_factory=list)
    findings: dict[str, Finding] = field(default_factory=dict)
    """By the wording of the goal, or of its condition."""
    dimensions: dict[str, str] = field(default_factory=dict)
    outcomes: dict[str, tuple[bool, timedelta]] = field(default_factory=dict)
    """What really happened, and how long after the call it became known."""
    close_reason: str = ""
    model_delay_ms: float = 0
    usd_per_minute: float = 0.09
    evaluations: list[Evaluation] = field(default_factory=list)
    complaints: list[tuple[int, Cause]] = field(default_factory=list)
    repeats: list[tuple[int, int, Cause]] = field(default_factory=list)
    """The turn in which the caller gave a detail, and the one in which the agent asked for it again."""

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *wordings: str) -> str:
        return self.random.choice(wordings)

    def branch(self, **weights: float) -> str:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def caller(self, *wordings: str) -> int:
        return self._add(Turn(Role.USER, self.pick(*wordings)))

    def complain(self, cause: Cause, *wordings: str) -> int:
        self.complaints.append((number := self.caller(*wordings), cause))
        return number

    def agent(self, *wordings: str) -> int:
        wait_ms = self.random.lognormvariate(6.55, 0.3) + self.model_delay_ms
        if self.turns and (last := self.turns[-1]).role is Role.TOOL:
            wait_ms += self.random.uniform(3_000, 5_000) if last.tool_failed else self.random.lognormvariate(6, 0.7)
        return self._add(Turn(Role.ASSISTANT, self.pick(*wordings), latency_ms=round(wait_ms)))

    def ask_again(self, given_in: int, cause: Cause, *wordings: str) -> int:
        self.repeats.append((given_in, number := self.agent(*wordings), cause))
        return number

    def interrupt(self) -> None:
        self.turns[-1] = replace(self.turns[-1], interrupted=True)

    def tool(self, name: str, arguments: Mapping[str, object], **result: object) -> int:
        """A result that has an `error` is a failure."""
        given, returned = orjson.dumps(arguments).decode(), orjson.dumps(result).decode()
        return self._add(Turn(Role.TOOL, returned, name, given, tool_failed="error" in result))

    def met(self, goal: Goal, reasoning: str, *turns: int) -> None:
        self._find(goal, Finding(1, reasoning, turns))

    def unmet(self, goal: Goal, cause: Cause, what_went_wrong: str, reasoning: str, *turns: int) -> None:
        self._find(goal, Finding(0, reasoning, turns, what_went_wrong, cause))

    def not_applicable(self, goal: Goal, reasoning: str) -> None:
        self.findings[goal.when] = Finding(0, reasoning)

    def _find(self, goal: Goal, finding: Finding) -> None:
        self.findings[goal.description] = finding
        if goal.when:
            self.findings[goal.when] = Finding(1, finding.reasoning, finding.turns)

    def _add(self, turn: Turn) -> int:
        self.turns.append(turn)
        return len(self.turns)


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    id: str
    name: str
    voice: bool
    calls_per_day: int
    accounts: tuple[str, ...]
    goals: tuple[Goal, ...]
    tags_its_goals: bool = True
    """Otherwise they are set on the agent, through the API."""
    prompts: Mapping[str, str]
    """Two system prompts by version, the older first."""
    write: Callable[[Story, str], None]
    """Writes one call that this version handles."""
