"""Helps to define types and fields, and to hand inputs to the service layer."""

import inspect
import re
from collections.abc import Callable, Hashable, Iterable, Set
from dataclasses import asdict
from functools import cache, lru_cache
from typing import Annotated, Any, Self, cast

import strawberry
from strawberry.types import get_object_definition
from strawberry.types.base import StrawberryList, StrawberryOptional

from aftercall.service.context import Context
from aftercall.service.edits import version_of

Info = strawberry.Info[Context, None]

EditVersion = Annotated[
    str | None,
    strawberry.argument(description="The version that was read. If it has changed since, the answer is CONFLICT."),
]
RequestId = Annotated[
    str | None, strawberry.argument(description="Any random text. Requests that share it create one thing.")
]
PreviewId = Annotated[
    strawberry.ID | None,
    strawberry.argument(description="The preview that was confirmed. A run that would do more gets CONFLICT."),
]


def described(resolver: Callable[..., Any], **options: Any) -> Any:
    """A field whose description in the schema is its docstring."""
    return strawberry.field(resolver, description=inspect.getdoc(resolver), **options)


def given(input: Any) -> dict[str, Any]:
    """An input's fields as keyword arguments, without those that were left out or null."""
    return asdict(input, dict_factory=lambda fields: {k: v for k, v in fields if v is not None}) if input else {}


def may_ask_for(info: Info, names: Set[str]) -> bool:
    """Whether the query's text has any of these names. To follow its fragments is exact, but can take for ever."""
    place = info.operation.loc
    return place is None or not names.isdisjoint(_names_in(place.source.body))


@lru_cache(maxsize=1)  # a list inside a list asks for each of its nodes
def _names_in(query: str) -> set[str]:
    return set(re.findall("[A-Za-z_][A-Za-z_0-9]*", query))


def version_field() -> Any:
    """For a type whose `stored` value can be edited."""

    def version(root: Any) -> str:
        return version_of(root.stored)

    return strawberry.field(version, description="Changes with every edit. Send it with yours.")


class Mirror:
    """A type whose plain fields are the attributes of the same names on a value from the service layer.

    Empty text or an empty tuple becomes null where the field allows it. A field named `stored` gets the value itself.
    Where the API has another name for an attribute, the field gives it as `name`.
    """

    @classmethod
    def of(cls, source: Any, /, **others: Any) -> Self:
        readers = _readers(cast(Hashable, cls))
        return cls(**{name: read(source) for name, read in readers.items() if name not in others}, **others)

    @classmethod
    def or_null(cls, source: Any) -> Self | None:
        return None if source is None else cls.of(source)

    @classmethod
    def each(cls, sources: Iterable[Any] | None) -> list[Self]:
        return [*map(cls.of, sources or ())]


@cache
def _readers(kind: Any) -> dict[str, Callable[[Any], Any]]:
    def reader(name: str, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda source: convert(getattr(source, name))

    plain = (field for field in get_object_definition(kind, strict=True).fields if not field.base_resolver)
    readers = {field.python_name: reader(field.python_name, converter(field.type)) for field in plain}
    return readers | ({"stored": lambda source: source} if "stored" in kind.__dataclass_fields__ else {})


def converter(kind: Any) -> Callable[[Any], Any]:
    if isinstance(kind, StrawberryOptional):
        convert = converter(kind.of_type)
        return lambda value: None if value in (None, "", ()) else convert(value)
    if isinstance(kind, StrawberryList):
        convert = converter(kind.of_type)
        return lambda values: [*map(convert, values)]
    return kind.of if isinstance(kind, type) and issubclass(kind, Mirror) else lambda value: value
