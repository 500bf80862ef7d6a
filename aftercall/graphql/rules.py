"""Each query and mutation says which right it needs, with `@needs`. One that does not say is kept for admins.

A field below a query needs no rule of its own, since the store shows it only what the token may see.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import strawberry
from strawberry.extensions import FieldExtension
from strawberry.schema_directive import Location
from strawberry.tools import merge_types
from strawberry.types import get_object_definition
from strawberry.types.field import StrawberryField

from aftercall.graphql.fields import Info
from aftercall.schema.team import Right
from aftercall.service.team import audit

Field = TypeVar("Field")
Resolver = Callable[..., Any]

strawberry.enum(
    Right, description="READ is for calls and their figures. A token that is held to one account has no other right."
)


@strawberry.schema_directive(locations=[Location.FIELD_DEFINITION], description="What a token needs for this field.")
class Needs:
    right: Right


class _Guard(FieldExtension):
    def __init__(self, right: Right, *, or_null: bool = False) -> None:
        self._right, self._or_null = right, or_null

    def resolve(self, next_: Resolver, source: Any, info: Info, **kwargs: Any) -> Any:
        if self._or_null and self._right not in info.context.caller.rights:
            return None
        info.context.caller.require(self._right)
        return next_(source, info, **kwargs)

    async def resolve_async(self, next_: Resolver, source: Any, info: Info, **kwargs: Any) -> Any:
        result = self.resolve(next_, source, info, **kwargs)
        return await result if inspect.isawaitable(result) else result


class _Audited(FieldExtension):
    async def resolve_async(self, next_: Resolver, source: Any, info: Info, **kwargs: Any) -> Any:
        info.context.noted.clear()
        payload = await next_(source, info, **kwargs)
        if not payload.user_errors:
            await audit.record(info.context, info.field_name)
        return payload


def needs(right: Right, *, or_null: bool = False) -> Callable[[Field], Field]:
    """Goes above a field's own decorator. A token without the right gets an error or, with `or_null`, null."""

    def ruled(field: Field) -> Field:
        definition = cast(StrawberryField, field)
        definition.extensions.append(_Guard(right, or_null=or_null))
        definition.directives = [*definition.directives, Needs(right=right)]
        return field

    return ruled


def root_type(name: str, parts: tuple[type, ...]) -> type:
    """Every mutation that succeeds goes in the audit list."""
    root = merge_types(name, parts)
    for field in get_object_definition(root, strict=True).fields:
        if not any(isinstance(extension, _Guard) for extension in field.extensions):
            field.extensions.append(_Guard(Right.ADMINISTER))
        if name == "Mutation":
            field.extensions.append(_Audited())
    return root
