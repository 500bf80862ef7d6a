"""A mutation's mistakes come back as data, and name their field."""

from collections.abc import Awaitable
from typing import Self, TypeVar

import strawberry

from aftercall.graphql.fields import Info
from aftercall.schema.errors import Invalid, Mistake

Result = TypeVar("Result")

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

    @classmethod
    async def after(cls, info: Info, deletion: Awaitable[str]) -> Self:
        id, errors = await attempt(info, deletion)
        return cls(deleted_id=strawberry.ID(id) if id else None, user_errors=errors)


async def attempt(info: Info, change: Awaitable[Result]) -> tuple[Result | None, list[UserError]]:
    try:
        return await change, []
    except Invalid as error:
        return None, [UserError(field=list(error.field) or None, message=str(error), code=error.code)]
    finally:
        info.context.forget()
