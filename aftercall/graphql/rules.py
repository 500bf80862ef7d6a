"""Each query and mutation says which right it needs, with `@needs`. One that does not say is kept for admins.

A field below a query needs no rule of its own, since the store shows it only what the token may see.
"""

import inspect
from collections.abc import Callable
from typing import Any, cast

import strawberry
from strawberry.extensions import FieldExtension
from strawberry.schema_directive import Location
from strawberry.tools import merge_types
from strawberry.types import get_object_definition

from aftercall.graphql.fields import Info, described
from aftercall.graphql.payloads import Payload
from aftercall.schema.errors import Invalid
from aftercall.schema.team import Right
from aftercall.service.team import audit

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


class _Mutation(FieldExtension):
    """A mistake becomes the payload's `userErrors`, and a change that succeeds goes in the audit list."""

    async def resolve_async(self, next_: Resolver, source: Any, info: Info, **kwargs: Any) -> Any:
        info.context.noted.clear()
        try:
            payload = await next_(source, info, **kwargs)
        except Invalid as error:
            return cast(type[Payload], info.return_type).refusing(error)
        finally:
            info.context.forget()
        await audit.record(info.context, info.field_name)
        return payload


def needs(right: Right) -> Callable[[Resolver], Any]:
    """As `described`, for a field that gives an error to a token without the right."""
    return lambda resolver: described(resolver, extensions=[_Guard(right)], directives=[Needs(right=right)])


def null_without(right: Right, description: str | None = None) -> Any:
    """A plain field that is null for a token without the right."""
    guard = _Guard(right, or_null=True)
    return strawberry.field(description=description, extensions=[guard], directives=[Needs(right=right)])


def root_type(name: str, parts: tuple[type, ...]) -> type:
    root = merge_types(name, parts)
    for field in get_object_definition(root, strict=True).fields:
        if not any(isinstance(extension, _Guard) for extension in field.extensions):
            field.extensions.append(_Guard(Right.ADMINISTER))
        if name == "Mutation":
            field.extensions.append(_Mutation())
    return root
