"""Builds a session report from a platform's record. Only what is named goes in, so no token of the platform's does."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice, pairwise
from typing import Any

from yarl import URL

from aftercall.frameworks.values import Fields, fields, number, text, to_json
from aftercall.schema.calls.conversation import EvaluationKind
from aftercall.schema.calls.dimensions import DIRECTION, MAX_DIMENSIONS, MAX_KEY_LENGTH, MAX_VALUE_LENGTH
from aftercall.schema.calls.report import LONGEST_URL, MAX_LATENCY_MS, MAX_OFFSET_MS

_SECRET_KEY = re.compile(
    r"(?<![a-z])(tokens?|secrets?|pass(word|code|wd)|pin|jwt|bearer|credentials?|auth(orization)?|signature|cookie"
    r"|(api|access|private)_?key)(?![a-z])"
)
_PHONE_KEY = re.compile(
    r"((phone|mobile|cell)(_?(number|no))?|(from|to|caller|called|customer|user)_?number|caller_?id)$"
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[- .]")
_INTERNATIONAL_NUMBER = re.compile(r"(tel:|sip:)?\+[\d ().-]{7,20}(@.*)?")
_COMPARED_DIGITS = 7  # so that a number matches with or without its country's code
_SHORTEST_SECRET = 8  # a shorter one may also be an ordinary word


def spoken(role: str, words: object, start: object = None, end: object = None, **more: Any) -> list[Fields]:
    """Nothing for an empty entry. The times are in seconds since the call started."""
    if not (said := text(words).strip()):
        return []
    return [{"role": role, "content": said, "start_ms": _offset(start), "end_ms": _offset(end), **more}]


def tool_call(id: object, name: object, arguments: object) -> Fields:
    function = {"name": text(name) or "tool", "arguments": arguments or "{}"}
    return {"role": "assistant", "tool_calls": [{"id": text(id), "function": function}]}


def tool_result(id: object, result: object, *, failed: bool) -> Fields:
    content = result if isinstance(result, str) else "" if result is None else to_json(result)
    return {"role": "tool", "tool_call_id": text(id), "content": content, "is_error": failed}


def with_interruptions(messages: list[Fields]) -> list[Fields]:
    """For a platform that marks none: a reply was interrupted if the caller began before it had ended."""
    for reply, answer in pairwise(message for message in messages if message.get("start_ms") is not None):
        if (reply["role"], answer["role"]) == ("assistant", "user") and answer["start_ms"] < (reply["end_ms"] or 0):
            reply["interrupted"] = True
    return messages


def waits(values: Iterable[object]) -> list[float]:
    """The values that are plausible waits, in milliseconds."""
    return [wait for value in values if (wait := number(value, MAX_LATENCY_MS)) is not None]


def evaluation(name: object, verdict: object, reasoning: object = None, *, extracted: bool = False) -> list[Fields]:
    """Nothing when the platform's analysis has no answer."""
    if verdict in (None, "", {}, []):
        return []
    kind = EvaluationKind.OUTCOME if extracted else EvaluationKind.JUDGE
    shown = verdict if isinstance(verdict, str) else to_json(verdict)
    return [{"kind": kind, "name": text(name), "verdict": shown, "reasoning": text(reasoning)}]


def extracted(data: object) -> list[Fields]:
    return [one for name, value in fields(data).items() for one in evaluation(name, value, extracted=True)]


def report(
    *,
    messages: list[Fields],
    variables: Mapping[str, object],
    phone_numbers: Iterable[object],
    direction: object,
    started_at: datetime | None,
    ended_at: datetime | None,
    recording_url: object = None,
    **rest: object,
) -> Fields:
    """`variables` are the user's own. Their secrets are also taken out of the messages, such as the prompt."""
    hidden = {key: value for key, value in variables.items() if _SECRET_KEY.search(_snake_case(key))}
    secrets = [value for value in hidden.values() if isinstance(value, str) and len(value) >= _SHORTEST_SECRET]
    numbers = {digits for each in phone_numbers if len(digits := _last_digits(each)) == _COMPARED_DIGITS}
    kept = ((k, v) for k, v in variables.items() if k not in hidden and _is_dimension(k, v, numbers))
    metadata = dict(islice(kept, MAX_DIMENSIONS - 1))
    if direction in ("inbound", "outbound"):
        metadata[DIRECTION] = direction
    whole = {
        "account_id": text(metadata.get("account_id")),
        "started_at": started_at and started_at.isoformat(),
        "ended_at": ended_at and ended_at.isoformat(),
        "metadata": metadata,
        "messages": _without(secrets, messages) if secrets else messages,
        "recording_url": _plain_link(recording_url),
        **rest,
    }
    return {key: value for key, value in whole.items() if value not in (None, "")}


def _offset(seconds: object) -> int | None:
    known = number(seconds, MAX_OFFSET_MS / 1000)
    return None if known is None else round(known * 1000)


def _snake_case(key: str) -> str:
    return _CAMEL_HUMP.sub("_", key).lower()


def _last_digits(value: object) -> str:
    return re.sub(r"\D", "", text(value))[-_COMPARED_DIGITS:]


def _is_dimension(key: str, value: object, numbers: set[str]) -> bool:
    """One that is past a limit is left out, since a refused webhook may never come again."""
    if not isinstance(value, str | int | float) or not 0 < len(key.strip()) <= MAX_KEY_LENGTH:
        return False
    spelt, digits = str(value).strip(), _last_digits(value)
    is_named_so = len(digits) == _COMPARED_DIGITS and _PHONE_KEY.search(_snake_case(key))
    is_a_number = is_named_so or digits in numbers or _INTERNATIONAL_NUMBER.fullmatch(spelt)
    return len(spelt) <= MAX_VALUE_LENGTH and not is_a_number


def _without(secrets: list[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without(secrets, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without(secrets, inner) for inner in value]
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, "[secret]")
    return value


def _plain_link(address: object) -> str:
    """A signed link is itself a secret, and soon expires."""
    try:
        url = URL(link := text(address))
    except ValueError:
        return ""
    is_plain = url.scheme == "https" and url.host and not (url.query_string or url.user or url.password)
    return link if is_plain and link.startswith("https://") and len(link) <= LONGEST_URL else ""
