"""Ids and cursors that carry a value, and that their users need not understand."""

import base64
import hashlib
from functools import cache
from typing import Any

import orjson
from pydantic import TypeAdapter
from pydantic_core import to_json


def encode(value: object) -> str:
    return base64.urlsafe_b64encode(to_json(value)).decode().rstrip("=")


def decode(text: str, kind: Any) -> Any:
    """None unless `encode` made the text from a value of that kind."""
    try:
        return _adapter(kind).validate_json(base64.urlsafe_b64decode(text + "=="))
    except ValueError:
        return None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def fingerprint(*parts: object) -> str:
    """Equal for equal values. Some are stored, so the method must never change."""
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32]
