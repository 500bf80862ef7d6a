"""Our own tags: those that name the agent, the account and the version, goals, and the ending and the cost.

Any other `key:value` is a dimension.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.dimensions import Pair

MAX_GOALS = 50
STEP_TAGS = ("seq:step:", "graph:step:", "langsmith:", "map:key:")
"""LangChain's notes on its own steps."""
_OUR_KINDS = ("agent_id", "agent_name", "account_id", "prompt_version", "goal", "goal_when", "end_reason", "cost_usd")
# LiveKit's own tags say how the call went, so a slice by them would only restate the result.
_FRAMEWORKS_OWN = ("lk.", *STEP_TAGS)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tags:
    agent_id: str
    agent_name: str
    account_ids: frozenset[str]
    prompt_versions: frozenset[str]
    goals: tuple[Goal, ...]
    end_reason: str
    cost_usd: str


def parse_tags(tags: Iterable[str]) -> Tags:
    """The first agent, and the first wording of a goal, win. Tags of other kinds, and empty ones, are passed over."""
    first: dict[str, str] = {}
    accounts: set[str] = set()
    versions: set[str] = set()
    descriptions: dict[str, str] = {}
    conditions: dict[str, str] = {}
    for tag in tags:
        kind, value = _split(tag)
        if not value:
            continue
        match kind.lower():
            case "goal" | "goal_when" as part:
                name, text = _split(value)
                wordings = descriptions if part == "goal" else conditions
                if name and not wordings.get(name):
                    wordings[name] = text
            case "account_id":
                accounts.add(value)
            case "prompt_version":
                versions.add(value)
            case other:
                first.setdefault(other, value)
    return Tags(
        agent_id=first.get("agent_id", ""),
        agent_name=first.get("agent_name", ""),
        end_reason=first.get("end_reason", ""),
        cost_usd=first.get("cost_usd", ""),
        account_ids=frozenset(accounts),
        prompt_versions=frozenset(versions),
        goals=tuple(Goal(name, text or name, when=conditions.get(name, "")) for name, text in descriptions.items()),
    )


def dimension_in(tag: str) -> Pair | None:
    key, value = _split(tag)
    return (key, value) if value and key.lower() not in _OUR_KINDS and not tag.startswith(_FRAMEWORKS_OWN) else None


def _split(text: str) -> tuple[str, str]:
    before, _, after = text.partition(":")
    return before.strip(), after.strip()
