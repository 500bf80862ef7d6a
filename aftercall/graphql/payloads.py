"""What mutations answer. Mistakes come back as data, and name their field."""

from typing import Any, Self

import strawberry
from strawberry.types import get_object_definition

from aftercall.graphql.fields import converter
from aftercall.schema.errors import Invalid, Mistake

strawberry.enum(Mistake, name="UserErrorCode")


@strawberry.type
class UserError:
    field: list[str] | None
    message: str
    code: Mistake


@strawberry.type
class Payload:
    user_errors: list[UserError] = strawberry.field(default_factory=list)

    @classmethod
    def of(cls, changed: Any, /, **others: Any) -> Self:
        """The subclass's first field shows `changed`, as a `Mirror`'s would. The rest are null unless given."""
        _user_errors, first, *rest = get_object_definition(cls, strict=True).fields
        nulls: dict[str, Any] = {field.python_name: None for field in rest}
        return cls(**{first.python_name: converter(first.type)(changed)}, **nulls | others)

    @classmethod
    def refusing(cls, error: Invalid) -> Self:
        return cls.of(None, user_errors=[UserError(field=[*error.field] or None, message=str(error), code=error.code)])


@strawberry.type
class DeletePayload(Payload):
    deleted_id: strawberry.ID | None
