"""Relay connections with keyset cursors."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Generic, TypeVar

import strawberry
from pydantic import AwareDatetime
from strawberry.relay import PageInfo

from aftercall.graphql.fields import Info
from aftercall.schema.errors import Rejected
from aftercall.schema.opaque import decode, encode

Node = TypeVar("Node")
Row = TypeVar("Row")

MAX_PAGE = 100
_TIME_AND_ID = tuple[AwareDatetime, str]
_YEARS = range(1970, 2200)


@strawberry.type
class Edge(Generic[Node]):
    cursor: str
    node: Node


@strawberry.type
class Connection(Generic[Node]):
    edges: list[Edge[Node]]
    nodes: list[Node]
    page_info: PageInfo


class Page:
    """`position` is the type of what the list is sorted by."""

    def __init__(
        self, info: Info, first: int, after: str | None, position: Any = _TIME_AND_ID, most: int = MAX_PAGE
    ) -> None:
        self._first = counted(info, first, most)
        self.limit = first + 1
        """The extra row tells whether another page follows."""
        self.after: Any = None if after is None else decode(after, position)
        if after is not None and not _is_position(self.after):
            raise Rejected("`after` is not a cursor of this list.")

    def of(
        self, rows: Sequence[Row], node: Callable[[Row], Node], position: Callable[[Row], object]
    ) -> Connection[Node]:
        edges = [Edge(cursor=encode(position(row)), node=node(row)) for row in rows[: self._first]]
        page_info = PageInfo(
            has_next_page=len(rows) > self._first,
            has_previous_page=self.after is not None,
            start_cursor=edges[0].cursor if edges else None,
            end_cursor=edges[-1].cursor if edges else None,
        )
        return Connection(edges=edges, nodes=[edge.node for edge in edges], page_info=page_info)


def _is_position(value: object) -> bool:
    """A time that the store cannot hold came from no row."""
    parts = value if isinstance(value, tuple) else (value,)
    return value is not None and all(part.year in _YEARS for part in parts if isinstance(part, datetime))


def counted(info: Info, first: int, most: int = MAX_PAGE) -> int:
    """Checks the length that a list is asked for, and charges it to the query."""
    if not 0 <= first <= most:
        raise Rejected(f"`first` must be between 0 and {most}.")
    info.context.count_nodes(first)
    return first
