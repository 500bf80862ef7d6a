"""Helps to define fields, and to tell which ones a query asks for."""

import inspect
from collections.abc import Callable
from typing import Any

import strawberry
from graphql import FieldNode, FragmentSpreadNode


def described(resolver: Callable[..., Any]) -> Any:
    """A field whose description in the schema is its docstring."""
    return strawberry.field(resolver, description=inspect.getdoc(resolver))


def names_below(info: strawberry.Info[Any, Any]) -> set[str]:
    """Of the fields at any depth under this one. `selected_fields` would expand a fragment at each use."""
    query = info._raw_info
    names, fragments = set[str](), dict(query.fragments)
    nodes: list[Any] = [*query.field_nodes]
    while nodes:
        node = nodes.pop()
        if isinstance(node, FragmentSpreadNode):
            nodes += filter(None, [fragments.pop(node.name.value, None)])
            continue
        if isinstance(node, FieldNode):
            names.add(node.name.value)
        if node.selection_set:
            nodes += node.selection_set.selections
    return names
