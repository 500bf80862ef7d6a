"""Checks of a user's input that every subject needs. Each error names its field."""

from typing import TypeVar

from aftercall.schema.conversation import MAX_ID_BYTES
from aftercall.schema.errors import Invalid, Mistake

Value = TypeVar("Value")

LONGEST_NAME = 200
LONGEST_GOAL = 4_000


def found(value: Value | None, what: str, *field: str) -> Value:
    if value is None:
        raise Invalid(f"There is no {what} with this id.", *field, code=Mistake.NOT_FOUND)
    return value


def checked_text(text: str | None, longest: int, *field: str, required: bool = True) -> str:
    """Without the spaces around it. `longest` is in bytes."""
    text = (text or "").strip()
    if required and not text:
        raise Invalid(f"`{field[-1]}` must not be empty.", *field)
    if len(text.encode()) > longest:
        raise Invalid(f"`{field[-1]}` is over the limit of {longest:,} bytes.", *field)
    return text


def checked_goal_name(text: str, *field: str) -> str:
    if ":" in (name := checked_text(text, MAX_ID_BYTES, *field)):
        raise Invalid("A goal's name cannot hold a colon.", *field)
    return name
