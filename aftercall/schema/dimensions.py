"""A call's dimensions: text values under keys, such as `language` = `es`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aftercall.schema.errors import Rejected

MAX_DIMENSIONS = 200
MAX_KEY_LENGTH = 200
MAX_VALUE_LENGTH = 2000
MAX_FILTERS = 20
MAX_FILTER_VALUES = 1000

DIRECTION, MODEL, FRAMEWORK = "direction", "model", "framework"
_DIRECTIONS = ("inbound", "outbound")

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class DimensionFilter:
    """The call has any of these values. The empty value stands for a call that lacks the key."""

    key: str
    values: tuple[str, ...]


def parse_filters(given: Iterable[Mapping[str, Any]]) -> tuple[DimensionFilter, ...]:
    """Each has a `key` and `values`, as a user typed them."""
    filters = tuple(DimensionFilter(each["key"].strip(), tuple(map(str.strip, each["values"]))) for each in given)
    if len(filters) > MAX_FILTERS:
        raise Rejected(f"`dimensions` has {len(filters):,} filters, and the limit is {MAX_FILTERS}.")
    for each in filters:
        if not 0 < len(each.key) <= MAX_KEY_LENGTH:
            raise Rejected(f"A dimension's key must have 1 to {MAX_KEY_LENGTH} characters.")
        if not 0 < len(each.values) <= MAX_FILTER_VALUES:
            raise Rejected(f"The filter on `{each.key}` must have 1 to {MAX_FILTER_VALUES:,} values.")
        if max(map(len, each.values)) > MAX_VALUE_LENGTH:
            raise Rejected(f"A value of `{each.key}` is over the limit of {MAX_VALUE_LENGTH:,} characters.")
    return filters


def flatten(metadata: Mapping[str, object], prefix: str = "") -> Iterator[Pair]:
    """An object's keys are joined with dots, and any other value that is not text is spelt as in JSON."""
    for name, value in metadata.items():
        key = prefix + str(name).strip()
        if isinstance(value, dict) and len(key) <= MAX_KEY_LENGTH:
            yield from flatten(value, key + ".")
        elif isinstance(value, str):
            yield key, value.strip()
        elif value is not None:
            yield key, json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def settle(pairs: Iterable[Pair]) -> dict[str, str]:
    """A key's first value wins. What is empty or past a limit is left out."""
    found: dict[str, str] = {}
    for key, value in pairs:
        if 0 < len(key) <= MAX_KEY_LENGTH and 0 < len(value) <= MAX_VALUE_LENGTH:
            found.setdefault(key, value.lower() if key == DIRECTION and value.lower() in _DIRECTIONS else value)
            if len(found) == MAX_DIMENSIONS:
                break
    return dict(sorted(found.items()))
