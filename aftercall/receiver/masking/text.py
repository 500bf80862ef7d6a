"""Masks one value, which may be JSON with more JSON inside it."""

import hmac
import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from aftercall.frameworks.labels import split_tags
from aftercall.frameworks.values import parse_or_text
from aftercall.receiver.masking.cues import REACH, Cue, cue_in
from aftercall.receiver.masking.numbers import find_numbers
from aftercall.receiver.masking.speech import FEWEST_DIGITS, JOINING_WORDS, NUMBER_WORDS
from aftercall.schema.calls.tags import dimension_in

_DIGIT = f"(?:[0-9]|{NUMBER_WORDS})"
_GAP = r"""(?:[^\w"':]|\\[nrt]|\\u....)"""
# Text with none of these has nothing to mask. Arrow compiles it for each request, so it is kept short.
MAY_HOLD_ANY = (
    rf"(?i)@|\\u00[2-7]| dot |hundred|thousand|[0-9](?:{_GAP}*[0-9]){{5}}"
    rf"|{_DIGIT}{_GAP}*(?:(?:{NUMBER_WORDS}|{JOINING_WORDS}){_GAP}+)+{_DIGIT}"
    rf"|(?:{NUMBER_WORDS}){_GAP}+[0-9]{{5}}"
)
_SHORTEST_VALUE = len("a@b.cd")
# Each level is one more pass over the text. Deeper JSON is masked as text.
_MOST_NESTED_DOCUMENTS = 8

# What names a call, its agent or its goals stays as it is, or the call would fall apart.
_NAMES = re.compile(
    r"(?:^|\.)(?:session[._]?id|conversation\.id|room_id|job_id|agent[._]?(?:id|name)|account[._]?id|service\.name"
    r"|goals|(?:prompt_?)?version)$",
    re.IGNORECASE,
)
_TAGS = re.compile(r"(?:^|\.)tags?$", re.IGNORECASE)
# Inside these, every key is the caller's business, whatever it is called.
_PAYLOADS = re.compile(r"(?:^|\.)(?:arguments|args|result|response|output|content|text|value)$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

_EMAIL = re.compile(
    r"(?:(?<![\w.+%'\\-])|(?<=\\[nrt])|(?<=\\[\"']))'?+([\w.+%'-]{1,64}+@(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24})"
)
_SPOKEN_SIGNS = {" at ": "@", " dot ": ".", " underscore ": "_", " dash ": "-", " hyphen ": "-", " ": ""}
_SPOKEN_SIGN = re.compile("|".join(_SPOKEN_SIGNS))
_SPOKEN_EMAIL = re.compile(
    r"(?<![\w.'-])((?:[a-z0-9] ){2,24}[a-z0-9]"  # spelled out
    r"|(?:[\w.-]{1,32}+ (?:dot|underscore|dash|hyphen) ){0,3}+[\w.-]{1,32}+) at "
    r"(?:[a-z0-9-]{1,32}+ dot ){1,3}(?:com|org|net|edu|gov|io|co|uk|ca|au|in|de|us)\b",
    re.IGNORECASE | re.ASCII,
)
# "Find us at example dot com" names a site.
_NO_MAILBOX = re.compile(
    r"us|me|it|them|is|are|look|online|out|up|in|available|site|website|portal|page|found|more|account|app|form|store",
    re.IGNORECASE,
)
_LETTERED_ID = re.compile(
    r"(?=[A-Z\d])\b([A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|(?:\d{8}|[XYZ]\d{7})-?[A-Z])\b"
)  # UK, Spain
_TO_LETTERS = str.maketrans("0123456789", "ghjkmnpqrs")


class _Field(NamedTuple):
    """What the name of a field says about its value."""

    is_name: bool
    is_tags: bool
    is_payload: bool
    cue: Cue


@lru_cache(maxsize=4096)
def _field(key: str) -> _Field:
    """Takes the end of a key, so that a long one costs no more than a short one."""
    is_payload = bool(_PAYLOADS.search(key))
    # In a field's name, "call" is the conversation or a tool's run.
    cue = "" if is_payload else cue_in(re.sub("call(?!er|ed|back)", "", _CAMEL_HUMP.sub(" ", key).lower()))
    return _Field(bool(_NAMES.search(key)), bool(_TAGS.search(key)), is_payload, cue)


class Masker:
    def __init__(self, key: str, regions: tuple[str, ...]) -> None:
        self._key = key.encode()
        self._regions = regions

    def attribute(self, key: str, value: str) -> str:
        return str(self._member(key, value, in_payload=False, depth=0))

    def report(self, body: str) -> str:
        report = json.loads(body)  # an upload's parts may each be as deep as `from_json` goes
        report.pop("recording_url", None)  # audio cannot be masked
        # A verdict is matched to its goal by these.
        kept = [
            {name: verdict[name] for name in ("name", "description", "when") if name in verdict}
            for verdict in report.get("goal_verdicts", ())
        ]
        masked = {
            key: value if key in ("id", "outcomes") else self._member(key, value, in_payload=key == "metadata", depth=0)
            for key, value in report.items()
        }
        for verdict, names in zip(masked.get("goal_verdicts", ()), kept, strict=True):
            verdict.update(names)
        return to_json(masked).decode()

    def dimension(self, key: str, value: str) -> str:
        """The value as it would be stored."""
        return str(self._member(key, value, in_payload=True, depth=0))

    def _member(self, key: str, value: Any, in_payload: bool, depth: int) -> Any:
        field = _field(key[-REACH:])
        if field.is_tags and not in_payload:
            return self._tags(value)
        return value if field.is_name and not in_payload else self._walk(value, field, in_payload, depth)

    def _tags(self, tags: Any) -> Any:
        """Tags come as a list, as JSON, joined by commas, or one at a time under `name`."""
        if isinstance(tags, list):
            return [*map(self._tag, tags)]
        if isinstance(tags, dict):
            return {k: self._tag(v) if k == "name" else self._member(k, v, True, 0) for k, v in tags.items()}
        if not isinstance(tags, str):
            return tags
        if isinstance(document := parse_or_text(tags), str):
            return tags if (masked := ", ".join(map(self._tag, split_tags(document)))) == document else masked
        return tags if (masked := self._tags(document)) == document else to_json(masked).decode()

    def _tag(self, tag: Any) -> Any:
        """Only a dimension's value is masked, since the other tags name the call's agent, account and goals."""
        if not (isinstance(tag, str) and (pair := dimension_in(tag))):
            return tag
        return tag if (masked := self.dimension(*pair)) == pair[1] else f"{pair[0]}:{masked}"

    def _walk(self, value: Any, field: _Field, in_payload: bool, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return value if len(value) < _SHORTEST_VALUE else self._string(value, field, in_payload, depth)
        if kind is dict:
            inside = in_payload or field.is_payload
            return {self._plain(name, ""): self._member(name, item, inside, depth) for name, item in value.items()}
        if kind is list:
            return [self._walk(item, field, in_payload, depth) for item in value]
        if kind in (int, float) and 10 ** (FEWEST_DIGITS - 1) <= value < 10**19 and value == int(value):
            digits = str(int(value))
            return value if (masked := self._plain(digits, field.cue)) == digits else masked
        return value

    def _string(self, text: str, field: _Field, in_payload: bool, depth: int) -> str:
        if text.startswith(("{", "[", '"')) and depth < _MOST_NESTED_DOCUMENTS:
            # What is not JSON, or is nested too deeply to walk, is masked as text.
            with suppress(ValueError, RecursionError):
                document = from_json(text)
                masked = self._walk(document, field, in_payload, depth + 1)
                return text if masked == document else to_json(masked).decode()
        return self._plain(text, field.cue)

    def _plain(self, text: str, cue: Cue) -> str:
        if len(text) < _SHORTEST_VALUE:
            return text
        if "@" in text:
            text = _EMAIL.sub(
                lambda found: found[0].removesuffix(found[1]) + self._placeholder("EMAIL", found[1].lower()), text
            )
        if " dot " in text:
            text = _SPOKEN_EMAIL.sub(self._spoken_email, text)
        text = _LETTERED_ID.sub(lambda found: self._placeholder("ID", re.sub(r"\W", "", found[0])), text)
        parts, done = [], 0
        for start, end, value in find_numbers(text, self._regions, cue):
            parts += [text[done:start], self._placeholder(*value)]
            done = end
        return "".join(parts) + text[done:]

    def _spoken_email(self, found: re.Match[str]) -> str:
        if _NO_MAILBOX.fullmatch(found[1]):
            return found[0]
        return self._placeholder("EMAIL", _SPOKEN_SIGN.sub(lambda sign: _SPOKEN_SIGNS[sign[0]], found[0].lower()))

    def _placeholder(self, kind: str, value: str) -> str:
        """It has no digits, so that masking it again changes nothing."""
        return f"[{kind}_{hmac.digest(self._key, value.encode(), 'sha256').hex()[:6].translate(_TO_LETTERS)}]"
