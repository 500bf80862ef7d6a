"""Goals, and the tags that carry them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Goal:
    """An outcome that a call should reach. Raises `ValueError` for an empty part, or a colon in the name."""

    name: str
    """The goal's stable identity, which its results are counted under."""
    description: str
    """What the judge looks for in the transcript."""

    def __post_init__(self) -> None:
        require_text("A goal's name", self.name)
        require_text(f"The description of goal {self.name!r}", self.description)
        if ":" in self.name:
            raise ValueError(f"A goal's name cannot contain a colon: {self.name!r}")


def call_tags(
    *,
    agent_id: str,
    prompt_version: str | None = None,
    goals: Iterable[Goal] = (),
    account_id: str | None = None,
    agent_name: str | None = None,
) -> list[str]:
    """The tags that describe a call. Raises `ValueError` for an empty value, or two goals with one name."""
    optional = {"prompt_version": prompt_version, "account_id": account_id, "agent_name": agent_name}
    given = {"agent_id": agent_id} | {key: value for key, value in optional.items() if value is not None}
    for goal in goals:
        key = f"goal:{goal.name.strip()}"
        if key in given:
            raise ValueError(f"Two goals are named {goal.name!r}")
        given[key] = goal.description
    return [f"{key}:{require_text(key, value)}" for key, value in given.items()]


def require_text(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{what} must be a non-empty string, not {value!r}")
    return value.strip()
