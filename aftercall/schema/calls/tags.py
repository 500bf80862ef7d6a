"""Our own tags: those that name the agent, the account and the version, goals, the ending, the cost, and a test call.

Any other `key:value` is a dimension.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.dimensions import Pair

MAX_GOALS = 50
STEP_TAGS = ("seq:step:", "graph:step:", "langsmith:", "map:key:")
"""LangChain's notes on its own steps."""
# LiveKit's own tags say how the call went, so a slice by them would only restate the result.
_FRAMEWORKS_OWN = ("lk.", *STEP_TAGS)


class Tags(Struct, frozen=True, kw_only=True):
    agent_id: str
    agent_name: str
    account_ids: frozenset[str]
    prompt_versions: frozenset[str]
    goals: tuple[Goal, ...]
    end_reason: str
    cost_usd: str
    simulated: bool
    dimensions: Mapping[str, Pair]
    """Under the tag that states each."""


def parse_tags(tags: Iterable[str]) -> Tags:
    """The first agent, and the first wording of a goal, win. Tags with no value are passed over."""
    first: dict[str, str] = {}
    accounts: set[str] = set()
    versions: set[str] = set()
    descriptions: dict[str, str] = {}
    conditions: dict[str, str] = {}
    dimensions: dict[str, Pair] = {}
    for tag in tags:
        key, value = _split(tag)
        if not value:
            continue
        match key.lower():
            case "goal" | "goal_when" as part:
                name, text = _split(value)
                wordings = descriptions if part == "goal" else conditions
                if name and not wordings.get(name):
                    wordings[name] = text
            case "account_id":
                accounts.add(value)
            case "prompt_version":
                versions.add(value)
            case "agent_id" | "agent_name" | "end_reason" | "cost_usd" | "simulated" as kind:
                first.setdefault(kind, value)
            case _ if not tag.startswith(_FRAMEWORKS_OWN):
                dimensions[tag] = key, value
    return Tags(
        agent_id=first.get("agent_id", ""),
        agent_name=first.get("agent_name", ""),
        end_reason=first.get("end_reason", ""),
        cost_usd=first.get("cost_usd", ""),
        simulated=first.get("simulated", "").lower() == "true",
        account_ids=frozenset(accounts),
        prompt_versions=frozenset(versions),
        goals=tuple([Goal(name, text or name, when=conditions.get(name, "")) for name, text in descriptions.items()]),
        dimensions=dimensions,
    )


def dimension_in(tag: str) -> Pair | None:
    return parse_tags([tag]).dimensions.get(tag)


def _split(text: str) -> tuple[str, str]:
    before, _, after = text.partition(":")
    return before.strip(), after.strip()
