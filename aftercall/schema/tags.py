"""The tags that mean something: `agent_id:`, `agent_name:`, `account_id:`, `prompt_version:` and `goal:`."""

from collections.abc import Iterable
from dataclasses import dataclass

from aftercall.schema.conversation import Goal

MAX_GOALS = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Tags:
    agent_id: str
    agent_name: str
    account_ids: frozenset[str]
    prompt_versions: frozenset[str]
    goals: tuple[Goal, ...]


def parse_tags(tags: Iterable[str]) -> Tags:
    """The first agent, and the first wording of a goal, win. Tags of other kinds, and empty ones, are passed over."""
    first: dict[str, str] = {}
    accounts: set[str] = set()
    versions: set[str] = set()
    descriptions: dict[str, str] = {}
    for tag in tags:
        kind, value = _split(tag)
        if not value:
            continue
        match kind.lower():
            case "goal":
                name, description = _split(value)
                if name and not descriptions.get(name):
                    descriptions[name] = description
            case "account_id":
                accounts.add(value)
            case "prompt_version":
                versions.add(value)
            case other:
                first.setdefault(other, value)
    return Tags(
        agent_id=first.get("agent_id", ""),
        agent_name=first.get("agent_name", ""),
        account_ids=frozenset(accounts),
        prompt_versions=frozenset(versions),
        goals=tuple(Goal(name, description or name) for name, description in descriptions.items()),
    )


def _split(text: str) -> tuple[str, str]:
    before, _, after = text.partition(":")
    return before.strip(), after.strip()
