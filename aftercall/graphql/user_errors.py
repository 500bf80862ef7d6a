"""A mutation's mistakes come back as data, and name their field."""

from collections.abc import Awaitable
from typing import TypeVar

import strawberry

from aftercall.graphql.context import Info
from aftercall.schema.errors import Invalid, Mistake

Result = TypeVar("Result")

LONGEST_NAME = 200
LONGEST_GOAL = 4_000

strawberry.enum(Mistake, name="UserErrorCode")


@strawberry.type
class UserError:
    field: list[str] | None
    message: str
    code: Mistake


@strawberry.type
class DeletePayload:
    deleted_id: strawberry.ID | None
    user_errors: list[UserError]


async def attempt(info: Info, change: Awaitable[Result]) -> tuple[Result | None, list[UserError]]:
    try:
        return await change, []
    except Invalid as error:
        return None, [UserError(field=list(error.field) or None, message=str(error), code=error.code)]
    finally:
        info.context.forget()


async def attempt_alone(info: Info, change: Awaitable[Result]) -> tuple[Result | None, list[UserError]]:
    """For a quick change that reads and then writes. The store has no transactions, so two at once would lose one."""
    async with info.context.editing:
        return await attempt(info, change)


def found(value: Result | None, what: str, *field: str) -> Result:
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
