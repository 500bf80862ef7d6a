"""Goals and dimensions, and the tags that carry them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

Dimensions = Mapping[str, str | float | bool | None]

_OWN_KEYS = ("agent_id", "agent_name", "account_id", "prompt_version", "goal", "goal_when")
_MOST_DIMENSIONS, _LONGEST_KEY, _LONGEST_VALUE = 200, 200, 2000


@dataclass(frozen=True, slots=True)
class Goal:
    """What a call should achieve. Raises `ValueError` for an empty part, or a colon in the name."""

    name: str
    """The goal's stable identity, which its results are counted under."""
    description: str
    """What the judge looks for in the transcript."""
    when: str | None = None
    """A condition, which the judge decides first. A call where it does not hold is in no rate."""

    def __post_init__(self) -> None:
        require_text("A goal's name", self.name)
        require_text(f"The description of goal {self.name!r}", self.description)
        if self.when is not None:
            require_text(f"The condition of goal {self.name!r}", self.when)
        if ":" in self.name:
            raise ValueError(f"A goal's name cannot contain a colon: {self.name!r}")


def call_tags(
    *,
    agent_id: str,
    prompt_version: str | None = None,
    goals: Iterable[Goal] = (),
    account_id: str | None = None,
    agent_name: str | None = None,
    dimensions: Dimensions | None = None,
    scenario: str | None = None,
) -> list[str]:
    """The tags that describe a call. With a `scenario`, it is a test call.

    Raises `ValueError` for an empty value, or two goals with one name.
    """
    optional = {"prompt_version": prompt_version, "account_id": account_id, "agent_name": agent_name}
    given = {"agent_id": agent_id} | {key: value for key, value in optional.items() if value is not None}
    if scenario is not None:
        given |= {"simulated": "true", "scenario": scenario}
    for goal in goals:
        key = f"goal:{goal.name.strip()}"
        if key in given:
            raise ValueError(f"Two goals are named {goal.name!r}")
        given[key] = goal.description
        if goal.when is not None:
            given[f"goal_when:{goal.name.strip()}"] = goal.when
    return [f"{key}:{require_text(key, value)}" for key, value in given.items()] + [*_dimension_tags(dimensions or {})]


def _dimension_tags(dimensions: Dimensions) -> Iterator[str]:
    """A value that is None or empty is left out, since many calls lack one."""
    if len(dimensions) > _MOST_DIMENSIONS:
        raise ValueError(f"A call can have at most {_MOST_DIMENSIONS} dimensions")
    for name, value in dimensions.items():
        key = require_text("A dimension's key", name)
        if ":" in key or key.lower() in _OWN_KEYS or len(key) > _LONGEST_KEY:
            raise ValueError(f"A dimension's key cannot be {key!r}: it has a colon, is reserved or is too long")
        if not isinstance(value, str | int | float | None):
            raise ValueError(f"Dimension {key!r} must be a string, a number or a boolean")
        text = "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)
        if len(text) > _LONGEST_VALUE:
            raise ValueError(f"Dimension {key!r} is over the limit of {_LONGEST_VALUE:,} characters")
        if text:
            yield f"{key}:{text}"


def require_text(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{what} must be a non-empty string, not {value!r}")
    return value.strip()
