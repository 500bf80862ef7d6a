"""Errors that reach a person. Each says whether trying again can help."""

from enum import StrEnum
from typing import ClassVar


class Rejected(Exception):
    """The input is wrong, and sending it again cannot help."""


class TooLarge(Rejected):
    """The input is past a stated limit of size."""


class Forbidden(Rejected):
    """The token is valid, but its role does not allow this."""

    extensions: ClassVar = {"code": "FORBIDDEN"}
    """GraphQL copies these into its error."""


class Mistake(StrEnum):
    INVALID = "INVALID"
    NOT_FOUND = "NOT_FOUND"
    CONFLICT = "CONFLICT"
    NO_JUDGE = "NO_JUDGE"


class Invalid(Rejected):
    """One field of a mutation's input is wrong. `field` is its path."""

    def __init__(self, message: str, *field: str, code: Mistake = Mistake.INVALID) -> None:
        super().__init__(message)
        self.field = field
        self.code = code


class Unavailable(Exception):
    """The store is down or busy. The same request may succeed later."""


class CannotStart(Exception):
    """A setting or the machine stops start-up. The message is the one line that the user sees."""
