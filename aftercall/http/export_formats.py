"""Calls as JSON Lines, which `aftercall import` reads back, or as CSV, which is for spreadsheets."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

import orjson

from aftercall.frameworks.reports import to_report
from aftercall.schema.calls.conversation import Role, Turn
from aftercall.schema.calls.session import Session

MonitorNames = Mapping[str, str]

_CELL_UNITS = 32_000  # Excel's limit is 32,767 UTF-16 units, and it spills the rest into new rows
_CUT = " [cut: the JSON Lines export has the rest]"
# A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell can start after those too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=[^\S\t\n]*+"*+[=+\-@＝＋－＠])""")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


@dataclass(frozen=True, slots=True)
class Format:
    content_type: str
    head: bytes
    write: Callable[[Iterable[Session], MonitorNames], bytes]


def _json_lines(calls: Iterable[Session], names: MonitorNames) -> bytes:
    return b"".join(orjson.dumps(_report(call, names), option=orjson.OPT_APPEND_NEWLINE) for call in calls)


def _report(call: Session, names: MonitorNames) -> dict[str, object]:
    """With a few fields for the reader, which an import passes over."""
    report = to_report(call).model_dump(mode="json", exclude_defaults=True)
    for verdict in report.get("monitor_verdicts", ()):
        verdict["monitor_name"] = names.get(verdict["monitor_id"])
    return report | {"status": call.status} | ({"failure": call.failure} if call.failure else {})


def _time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _said(turn: Turn) -> str:
    if turn.role is Role.TOOL:
        return f"tool {turn.tool_name}({turn.tool_arguments}){' failed' * turn.tool_failed}: {turn.text}"
    return f"{turn.role.lower()}: {turn.text}"


def _monitors(call: Session, names: MonitorNames) -> Iterable[str]:
    for verdict in call.monitor_verdicts:
        absent = "unknown" if verdict.applies else "not applicable"
        value = absent if verdict.value is None else f"{verdict.value:g}"
        yield f"{names.get(verdict.name, verdict.name)}: {value}"


_COLUMNS: dict[str, Callable[[Session, MonitorNames], str | float | None]] = {
    "id": lambda call, _: call.id,
    "agent_id": lambda call, _: call.agent_id,
    "account_id": lambda call, _: call.account_id,
    "prompt_version": lambda call, _: call.prompt_version,
    "started_at": lambda call, _: _time(call.started_at),
    "ended_at": lambda call, _: _time(call.ended_at),
    "duration_ms": lambda call, _: call.duration_ms,
    "status": lambda call, _: call.status.value,
    "failure": lambda call, _: call.failure,
    "met_count": lambda call, _: sum(v.value == 1 for v in call.goal_verdicts),
    "unmet_count": lambda call, _: sum(v.value == 0 for v in call.goal_verdicts),
    "met_goals": lambda call, _: ", ".join(v.name for v in call.goal_verdicts if v.value == 1),
    "unmet_goals": lambda call, _: ", ".join(v.name for v in call.goal_verdicts if v.value == 0),
    "unjudged_goals": lambda call, _: ", ".join(goal.name for goal in call.unjudged_goals),
    "what_went_wrong": lambda call, _: "\n".join(
        f"{v.name}: {v.what_went_wrong}" for v in call.goal_verdicts if v.value == 0
    ),
    "reasoning": lambda call, _: "\n".join(f"{v.name}: {v.reasoning}" for v in call.goal_verdicts),
    "monitors": lambda call, names: "\n".join(_monitors(call, names)),
    "judge_model": lambda call, _: ", ".join(sorted({v.judge_model for v in call.verdicts} - {""})),
    "input_tokens": lambda call, _: call.input_tokens,
    "output_tokens": lambda call, _: call.output_tokens,
    "transcript": lambda call, _: "\n".join(map(_said, call.turns)),
    "end_reason": lambda call, _: call.end_reason.value,
    "close_reason": lambda call, _: call.close_reason,
    "cost_usd": lambda call, _: call.cost_usd,
    "longest_silence_ms": lambda call, _: call.longest_silence_ms,
    "not_applicable_goals": lambda call, _: ", ".join(v.name for v in call.goal_verdicts if not v.applies),
    "outcomes": lambda call, _: "\n".join(f"{outcome.name}: {outcome.value:.15g}" for outcome in call.outcomes),
    "dimensions": lambda call, _: "\n".join(f"{key}: {value}" for key, value in call.dimensions.items()),
}


def _csv(calls: Iterable[Session], names: MonitorNames) -> bytes:
    rows = ([read(call, names) for read in _COLUMNS.values()] for call in calls)
    text = io.StringIO()
    csv.writer(text).writerows([as_cell(value) if isinstance(value, str) else value for value in row] for row in rows)
    return text.getvalue().encode()


def as_cell(text: str) -> str:
    """Text that a spreadsheet shows and does not run. It has no carriage return, so only rows end in one."""
    text = _CONTROL.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n"))
    text = _FORMULA.sub("'", text)
    if len(text) * 2 > _CELL_UNITS and len(units := text.encode("utf-16-le")) > _CELL_UNITS * 2:
        return units[: _CELL_UNITS * 2].decode("utf-16-le", errors="ignore") + _CUT
    return text


FORMATS = {
    "jsonl": Format("application/jsonl", b"", _json_lines),
    # Without the byte order mark, Excel reads UTF-8 as the machine's own code page.
    "csv": Format("text/csv; charset=utf-8", f"{','.join(_COLUMNS)}\r\n".encode("utf-8-sig"), _csv),
}
