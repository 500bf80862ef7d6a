"""Masks one value, which may be JSON with more JSON inside it."""

import hmac
import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from aftercall.receiver.masking.numbers import DIGIT_WORDS, find_numbers

# Text with none of these has nothing to mask. Arrow applies it to whole columns.
MAY_HOLD_ANY = rf"(?i)@|\\u0040|[0-9](?:\W{{0,3}}[0-9]){{5}}|\b(?:(?:{DIGIT_WORDS}|[0-9]+)\W{{1,3}}){{4}}"
_DIGIT = re.compile("[0-9]")
_SPELLED_DIGITS = re.compile(rf"(?:{DIGIT_WORDS})\W{{1,3}}(?:{DIGIT_WORDS})")

# What names a call, its agent or its goals stays as it is, or the call would fall apart.
_NAMES = re.compile(
    r"(?:^|\.)(?:session[._]?id|conversation\.id|room_id|job_id|agent[._]?(?:id|name)|account[._]?id|service\.name"
    r"|tags?|goals|(?:prompt_?)?version)$",
    re.IGNORECASE,
)
# Inside these, every key is the caller's business, whatever it is called.
_PAYLOADS = re.compile(r"(?:^|\.)(?:arguments|args|result|response|output|content|text|value)$")
_NUMBER_KEYS = re.compile(r"card|phone|mobile|\btel|ssn|social|national|number|pan\b", re.IGNORECASE)

_EMAIL = re.compile(
    r"(?:(?<![\w.+%'\\-])|(?<=\\[nrt])|(?<=\\[\"']))'?+([\w.+%'-]{1,64}+@(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24})"
)
_LETTERED_ID = re.compile(
    r"(?=[A-Z\d])\b([A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|(?:\d{8}|[XYZ]\d{7})-?[A-Z])\b"
)  # UK, Spain
_TO_LETTERS = str.maketrans("0123456789", "ghjkmnpqrs")


def _may_hold_any(text: str) -> bool:
    """Looser than `MAY_HOLD_ANY`, which Python's engine is slow at."""
    return "@" in text or bool(_DIGIT.search(text) or _SPELLED_DIGITS.search(text.lower()))


class Masker:
    def __init__(self, key: str, regions: tuple[str, ...]) -> None:
        self._key = key.encode()
        self._regions = regions

    def attribute(self, key: str, value: str) -> str:
        return str(self._walk(value, key, in_payload=False))

    def report(self, body: str) -> str:
        report = json.loads(body)  # an upload's parts may each be as deep as `from_json` goes
        # A verdict is matched to its goal by these.
        kept = [
            {name: verdict[name] for name in ("name", "description")} for verdict in report.get("goal_verdicts", ())
        ]
        masked = {key: value if key == "id" else self._walk(value, key, False) for key, value in report.items()}
        for verdict, names in zip(masked.get("goal_verdicts", ()), kept, strict=True):
            verdict.update(names)
        return to_json(masked).decode()

    def _walk(self, value: Any, key: str, in_payload: bool) -> Any:
        if not in_payload and _NAMES.search(key):
            return value
        match value:
            case str():
                return self._string(value, key, in_payload)
            case dict():
                inside = in_payload or bool(_PAYLOADS.search(key))
                return {self._plain(name, ""): self._walk(item, name, inside) for name, item in value.items()}
            case list():
                return [self._walk(item, key, in_payload) for item in value]
            case int() if value > 10**12 or (value > 10**6 and _NUMBER_KEYS.search(key)):
                masked = self._plain(str(value), key)
                return value if masked == str(value) else masked
        return value

    def _string(self, text: str, key: str, in_payload: bool) -> str:
        if text.startswith(("{", "[", '"')):
            # What is not JSON, or is nested too deeply to walk, is masked as text.
            with suppress(ValueError, RecursionError):
                document = from_json(text)
                masked = self._walk(document, key, in_payload)
                return text if masked == document else to_json(masked).decode()
        return self._plain(text, key)

    def _plain(self, text: str, key: str) -> str:
        if not _may_hold_any(text):
            return text
        if "@" in text:
            text = _EMAIL.sub(
                lambda found: found[0].removesuffix(found[1]) + self._placeholder("EMAIL", found[1].lower()), text
            )
        text = _LETTERED_ID.sub(lambda found: self._placeholder("ID", re.sub(r"\W", "", found[0])), text)
        parts, done = [], 0
        for found in find_numbers(text, self._regions, context=f"{key.replace('_', ' ')} "):
            parts += [text[done : found.start], self._placeholder(found.kind, found.value)]
            done = found.end
        return "".join(parts) + text[done:]

    def _placeholder(self, kind: str, value: str) -> str:
        """With no digits, so that masking it again changes nothing."""
        return f"[{kind}_{hmac.digest(self._key, value.encode(), 'sha256').hex()[:6].translate(_TO_LETTERS)}]"
