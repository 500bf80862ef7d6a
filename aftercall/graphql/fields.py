"""Fields whose description in the schema is their docstring."""

import inspect
from collections.abc import Callable
from typing import Any

import strawberry


def described(resolver: Callable[..., Any]) -> Any:
    return strawberry.field(resolver, description=inspect.getdoc(resolver))
