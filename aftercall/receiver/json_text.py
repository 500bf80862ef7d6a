"""JSON as agents write it."""

import json
from typing import Any

from pydantic_core import from_json

from aftercall.schema.errors import Rejected


def parse_json(data: bytes) -> Any:
    """Nesting stops at 200 levels."""
    try:
        return from_json(data)
    except ValueError:
        return _parse_leniently(data)


def _parse_leniently(data: bytes) -> Any:
    """JavaScript clients cut strings in the middle of an emoji. Half of one must not cost a call its transcript."""
    try:
        return from_json(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise Rejected("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise Rejected(f"The body is not valid JSON: {error}") from None
