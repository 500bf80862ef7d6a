"""Records of whole calls, as other tools save them, turned into session reports.

To read another kind of record, add a `Kind` to `KINDS`. Its messages stay as they are, in any provider's format.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from aftercall.frameworks.formats.chat import is_message
from aftercall.frameworks.platforms import PLATFORMS
from aftercall.frameworks.values import Fields, fields, first, items, moment, token_count
from aftercall.schema.calls.report import encodable_json
from aftercall.schema.calls.tags import parse_tags
from aftercall.schema.errors import Rejected

_SHOWN_KEYS = 6


@dataclass(frozen=True, slots=True)
class Kind:
    shape: str
    """How a message describes it to someone whose file has no known kind."""
    matches: Callable[[Fields], bool]
    to_report: Callable[[Fields], Fields]
    """The report may lack an id and an agent."""


def _chat(key: str) -> Callable[[Fields], Fields]:
    """Anthropic, Gemini and ShareGPT keep the system prompt beside the messages."""

    def to_report(record: Fields) -> Fields:
        messages = record[key]
        prompt = first(record, "system", "system_prompt", "systemInstruction", "system_instruction")
        is_report = key == "messages" and "agent_id" in record  # in which "system" may mean anything
        if prompt and isinstance(messages, list) and not is_report:
            messages = [{"role": "system", "content": prompt}, *messages]
        return {name: value for name, value in record.items() if name != key} | {"messages": messages}

    return to_report


def _livekit_items(record: Fields) -> list[object]:
    return items(fields(record.get("chat_history") or record).get("items"))


def _livekit(record: Fields) -> Fields:
    """`session.history.to_dict()`, or a session report's `to_dict()`, which holds that."""
    history = _livekit_items(record)
    times = [time for item in history if (time := moment(first(fields(item), "created_at", "createdAt")))]
    start, end = min(times, default=None), moment(record.get("timestamp")) or max(times, default=None)
    if end and (duration := token_count(record.get("duration_ms"))):
        start = end - timedelta(milliseconds=duration)
    known = {
        "id": record.get("room_id"),
        "framework": "livekit",
        "started_at": start and start.isoformat(),
        "ended_at": end and end.isoformat(),
    }
    rest = {key: value for key, value in record.items() if key not in ("items", "chat_history", "events")}
    return known | rest | {"messages": history}


KINDS = (
    *(Kind(f"a call from {each.title}", each.holds_a_call, each.report_of) for each in PLATFORMS.values()),
    Kind('a report or a chat, {"messages": […]}', lambda record: bool(record.get("messages")), _chat("messages")),
    Kind('ShareGPT, {"conversations": […]}', lambda record: bool(record.get("conversations")), _chat("conversations")),
    Kind('Gemini, {"contents": […]}', lambda record: bool(items(record.get("contents"))), _chat("contents")),
    Kind('LiveKit\'s history, {"items": […]}', lambda record: any(map(is_message, _livekit_items(record))), _livekit),
)
EXPECTED = "; ".join(kind.shape for kind in KINDS)


def report_from(record: Fields, default_agent: str = "") -> Fields | None:
    """None for a record of no known kind. The report is yet to be validated."""
    kind = next((kind for kind in KINDS if kind.matches(record)), None)
    if not (kind or "messages" in record or record.keys() >= {"id", "agent_id"}):
        return None
    report = {key: value for key, value in (kind.to_report(record) if kind else record).items() if not _blank(value)}
    if "agent_id" not in report:
        tagged = parse_tags(tag for tag in items(report.get("tags")) if isinstance(tag, str)).agent_id
        if not (agent := tagged or default_agent.strip() or report.get("agent_name")):
            raise Rejected('It names no agent. Pass --agent ID, or give each entry an "agent_id".')
        report["agent_id"] = agent
    return report if "id" in report else report | {"id": _id_from_content(report)}


def describe_unknown(record: Fields) -> str:
    if "role" in record or record.keys() >= {"from", "value"}:
        return "One message, not a call."
    keys = ", ".join(repr(key[:40]) for key in [*record][:_SHOWN_KEYS]) + ", …" * (len(record) > _SHOWN_KEYS)
    return f"No transcript among the keys {keys}." if record else "An empty object."


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _id_from_content(report: Fields) -> str:
    """Goals are left out, so that a file can be imported again with more of them and still name the same calls."""
    content = {key: value for key, value in report.items() if key not in ("tags", "goals")}
    return f"import-{hashlib.sha256(encodable_json(content)).hexdigest()[:24]}"
