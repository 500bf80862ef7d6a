"""Reads values that a client chose. What cannot be read comes back empty, and nothing raises."""

import ast
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import orjson

from aftercall.schema.calls.report import MAX_LATENCY_MS, MAX_TOKENS, encodable_json

Fields = dict[str, Any]

_WIDER_THAN_64_BITS = re.compile(r"\d{19}")
_LONGEST_PYTHON = 250_000  # its parser takes some hundred times the text's size in memory
_MILLISECONDS_FROM = 1e11  # the year 5138 in seconds, and 1973 in milliseconds
_LATEST_MS = 1000 * _MILLISECONDS_FROM
_LONGEST_WAIT_SECONDS = MAX_LATENCY_MS / 1000


def parse(text: str | None) -> Any:
    """The value of some JSON, or None."""
    if not text:
        return None
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return _parse_leniently(text)


def parse_exactly(text: str) -> Any:
    """For a tool's payload, where a long number may be an account's. `parse` would round it."""
    return _parse_leniently(text) if _WIDER_THAN_64_BITS.search(text) else parse(text)


def parse_or_text(text: str | None) -> Any:
    """For an attribute that holds a JSON array, object or string, or else bare text."""
    value = parse(text) if text and text[0] in '[{"' else None
    return text if value is None else value


class _CallsAsDicts(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Dict:
        """`TextBlock(text="Hi")` becomes `{"text": "Hi"}`."""
        return ast.Dict(
            [ast.Constant(each.arg) for each in node.keywords], [self.visit(k.value) for k in node.keywords]
        )


def parse_python(text: str) -> Any:
    """The value that `str()` of a list, a dict or a model spells, or None. Nothing in it is run."""
    if len(text) > _LONGEST_PYTHON:
        return None
    try:
        return parse(encodable_json(ast.literal_eval(_CallsAsDicts().visit(ast.parse(text, mode="eval")))).decode())
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def _parse_leniently(text: str) -> Any:
    """Python's encoder writes lone surrogates and NaN, which orjson refuses."""
    try:
        return json.loads(encodable_json(json.loads(text, parse_constant=lambda _: None, parse_float=_finite)))
    except (ValueError, RecursionError):
        return None


def _finite(digits: str) -> float | None:
    value = float(digits)
    return value if abs(value) < float("inf") else None


def to_json(value: object) -> str:
    """One spelling for each value: sorted keys, no spaces and no needless escapes."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        try:
            return encodable_json(value).decode()
        except RecursionError:
            return "null"


def normal_arguments(arguments: object) -> str:
    """A tool's arguments as JSON. Text that is not JSON becomes a JSON string."""
    if isinstance(arguments, str):
        text = arguments.strip()
        value = parse_exactly(text)
        arguments = text if value is None and text not in ("", "null") else value
    return "{}" if arguments is None else to_json(arguments)


def normal_result(result: str) -> str:
    value = parse_exactly(result)
    return result if value is None else value if isinstance(value, str) else to_json(value)


def fields(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    """A string, or a number spelled out."""
    if isinstance(value, str):
        return value
    return str(value) if type(value) in (int, float) else ""


def first(mapping: Mapping[str, Any], *keys: str) -> Any:
    """The value under the first of several names for one thing."""
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None


def number(value: Any, at_most: float) -> float | None:
    if type(value) is not float:
        if value is None:
            return None
        try:
            value = float(value)
        except (TypeError, ValueError, OverflowError):
            return None
    return value if 0.0 <= value <= at_most else None


def token_count(value: object) -> int | None:
    count = number(value, MAX_TOKENS)
    return None if count is None else int(count)


def total_tokens(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return min(sum(known), MAX_TOKENS) if known else None


def latency_ms(seconds: object) -> float | None:
    """A wait in seconds, as milliseconds that are rounded to the microsecond."""
    wait = number(seconds, _LONGEST_WAIT_SECONDS)
    return None if wait is None else round(wait * 1e6) / 1000


def epoch_ms(value: object) -> float | None:
    """As `moment`, in milliseconds since the epoch."""
    if (count := number(value, _LATEST_MS)) is not None:
        return count if count >= _MILLISECONDS_FROM else count * 1000
    return time.timestamp() * 1000 if (time := moment(value)) else None


def moment(value: object) -> datetime | None:
    """A time given in seconds or milliseconds since the epoch, or in RFC 3339."""
    if (count := number(value, _LATEST_MS)) is not None:
        return datetime.fromtimestamp(count / 1000 if count >= _MILLISECONDS_FROM else count, UTC)
    if not value:
        return None
    try:
        time = datetime.fromisoformat(text(value))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
