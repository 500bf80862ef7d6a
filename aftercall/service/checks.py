"""Checks of a user's input that every subject needs. Each error names its field."""

from typing import TypeVar

from aftercall.schema.calls.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake

Value = TypeVar("Value")

LONGEST_NAME = 200
LONGEST_GOAL = 4_000
# What a form calls the fields whose names in the API are not plain words.
_LABELS = {
    "accountId": "account's id",
    "agentId": "agent's id",
    "agentIds": "agent's id",
    "goalName": "goal's name",
    "goalNames": "goal's name",
    "monitorId": "monitor's id",
    "monitorIds": "monitor's id",
    "outcomeName": "outcome's name",
    "outcomeNames": "outcome's name",
    "toolName": "tool's name",
    "webhookUrl": "webhook's URL",
    "instructions": "text of the instructions",
    "phrases": "phrase",
}


def found(value: Value | None, what: str, *field: str) -> Value:
    if value is None:
        raise Invalid(f"There is no such {what}.", *field, code=Mistake.NOT_FOUND)
    return value


def checked_text(text: str | None, longest: int, *field: str, required: bool = True) -> str:
    """Without the spaces around it. `longest` is in bytes."""
    text, label = (text or "").strip(), _LABELS.get(field[-1], field[-1])
    if required and not text:
        raise Invalid(f"The {label} cannot be empty.", *field)
    if (fitting := len(text.encode()[:longest].decode(errors="ignore"))) < len(text):
        raise Invalid(f"The {label} is too long: it has {len(text):,} characters, and {fitting:,} fit.", *field)
    return text


def checked_goal_name(text: str, *field: str) -> str:
    if ":" in (name := checked_text(text, MAX_ID_BYTES, *field)):
        raise Invalid("A goal's name cannot hold a colon.", *field)
    return name
