"""A call's dimensions: text values under keys, such as `language` = `es`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aftercall.schema.errors import Invalid, Rejected

MAX_DIMENSIONS = 200
MAX_KEY_LENGTH = 200
MAX_VALUE_LENGTH = 2000
MAX_FILTERS = 20
MAX_FILTER_VALUES = 1000

DIRECTION, MODEL, FRAMEWORK, USER_ID = "direction", "model", "framework", "user_id"
SCENARIO = "scenario"
"""Pairs the test calls of two versions."""
_DIRECTIONS = ("inbound", "outbound")

Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class DimensionFilter:
    """The call has any of these values. The empty value stands for a call that lacks the key."""

    key: str
    values: tuple[str, ...]


def describe(filters: Iterable[DimensionFilter]) -> str:
    return " and ".join(f"{each.key} = {' or '.join(value or '(none)' for value in each.values)}" for each in filters)


def checked_key(text: str, *field: str) -> str:
    if not 0 < len(key := text.strip()) <= MAX_KEY_LENGTH:
        raise Invalid(f"A dimension's key must have 1 to {MAX_KEY_LENGTH} characters.", *field)
    return key


def parse_filters(given: Iterable[Mapping[str, Any]], *field: str) -> tuple[DimensionFilter, ...]:
    """Each has a `key` and `values`, as a user typed them. An error names the input's `field`."""
    filters = tuple(DimensionFilter(each["key"].strip(), tuple(map(str.strip, each["values"]))) for each in given)
    if len(filters) > MAX_FILTERS:
        raise Invalid(f"`dimensions` has {len(filters):,} filters, and the limit is {MAX_FILTERS}.", *field)
    for each in filters:
        checked_key(each.key, *field)
        if not 0 < len(each.values) <= MAX_FILTER_VALUES:
            raise Invalid(f"The filter on `{each.key}` must have 1 to {MAX_FILTER_VALUES:,} values.", *field)
        if max(map(len, each.values)) > MAX_VALUE_LENGTH:
            raise Invalid(f"A value of `{each.key}` is over the limit of {MAX_VALUE_LENGTH:,} characters.", *field)
    return filters


def read_typed_filters(texts: Iterable[str]) -> tuple[DimensionFilter, ...]:
    """From `key=value`. A key that is repeated may have any of its values."""
    wanted: dict[str, list[str]] = {}
    for text in texts:
        key, sign, value = text.partition("=")
        if not sign:
            raise Rejected(f"dimension: {text[:100]!r} is not a key and a value, such as language=es.")
        wanted.setdefault(key.strip(), []).append(value)
    return parse_filters({"key": key, "values": values} for key, values in wanted.items())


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
        if key not in found and 0 < len(key) <= MAX_KEY_LENGTH and 0 < len(value) <= MAX_VALUE_LENGTH:
            found[key] = value.lower() if key == DIRECTION and value.lower() in _DIRECTIONS else value
            if len(found) == MAX_DIMENSIONS:
                break
    return dict(sorted(found.items()))
