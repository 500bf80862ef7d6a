"""The real calls that scenarios are made from, read from the server's export."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from aftercall.cli.client import Client
from aftercall.cli.filters import Query
from aftercall.schema.calls.conversation import Goal, Role, Turn, transcript_digest
from aftercall.schema.calls.tags import parse_tags

_MARK_LETTERS = "bcdfghjkmnpqrstv"


@dataclass(frozen=True, slots=True)
class RealCall:
    id: str
    agent_id: str
    turns: tuple[Turn, ...]
    goals: tuple[Goal, ...]
    """Those that it failed come first."""
    labels: tuple[str, ...]
    """Its id, account and dimensions, which may name the caller too."""
    is_whole: bool

    @property
    def obstacle(self) -> str:
        """Why it cannot make a scenario, if it cannot."""
        if not (self.is_whole and any(turn.role is Role.USER for turn in self.turns)):
            return "the caller's words are missing"
        return "" if self.goals else "there is no goal to succeed at"

    @property
    def mark(self) -> str:
        """Ends its scenario's name. The transcript is hashed in, so that an id such as a phone number stays secret."""
        digest = hashlib.sha256(f"{self.id} {transcript_digest(self.turns)}".encode()).hexdigest()
        return "".join(_MARK_LETTERS[int(digit, 16)] for digit in digest[:8])


async def newest(client: Client, filters: Query, count: int) -> list[RealCall]:
    query = filters | {"simulated": "false", "newest": str(count)}
    async with client.export(query) as response:
        return [_read(orjson.loads(line)) for line in reversed((await response.read()).splitlines())]


def _read(report: dict[str, Any]) -> RealCall:
    goals = {goal.name: goal for goal in parse_tags(report.get("tags", ())).goals}
    for goal in report.get("goals", ()):
        goals[goal["name"]] = Goal(goal["name"], goal["description"], when=goal.get("when", ""))
    unmet = {verdict["name"] for verdict in report.get("goal_verdicts", ()) if verdict.get("met") is False}
    return RealCall(
        id=report["id"],
        agent_id=report["agent_id"],
        turns=tuple(_turns(report.get("messages", ()))),
        goals=tuple(sorted(goals.values(), key=lambda goal: goal.name not in unmet)),
        labels=(report["id"], report.get("account_id", ""), *report.get("metadata", {}).values()),
        is_whole=not report.get("content_hint"),
    )


def _turns(messages: list[dict[str, Any]]) -> Iterator[Turn]:
    """An export gives a tool's turn as two messages: its call, and then its result."""
    tool: dict[str, str] = {}
    for message in messages:
        text = message.get("content") or ""
        if calls := message.get("tool_calls"):
            tool = calls[0]["function"]
        elif message["role"] == "tool":
            yield Turn(Role.TOOL, text, tool["name"], tool["arguments"], bool(message.get("is_error")))
        elif message["role"] != "system":
            yield Turn(Role(message["role"].upper()), text)
