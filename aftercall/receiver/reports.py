"""JSON session reports, and reports of either kind to rows of `reports`."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pydantic import ValidationError

from aftercall.clickhouse.telemetry.writer import MARK, Rows
from aftercall.frameworks.reports import validate_report
from aftercall.receiver.json_text import parse_json
from aftercall.receiver.limits import MAX_REPORT_ENTRIES, MAX_REPORTS
from aftercall.receiver.otlp.records import Decoded
from aftercall.schema.calls.evidence import Report, ReportKind
from aftercall.schema.errors import Rejected, TooLarge
from aftercall.schema.team import SENDER, Caller, Right

_VERDICTS = ("goal_verdicts", "monitor_verdicts")
_NEEDS_FULL_ACCESS = "A report with verdicts needs AFTERCALL_API_TOKEN or an ADMIN token. Use one, or leave them out"
_LISTS = ("messages", "tags", "evaluations", "goals", *_VERDICTS)
_LISTS_INSIDE = ("tool_calls", "turns")
_TOO_LONG = f"report: Should have at most {MAX_REPORT_ENTRIES:,} messages, tool calls, tags and verdicts in all"
_IN_JSON_TERMS = {
    **dict.fromkeys(("tuple_type", "list_type"), "Should be a list, in square brackets"),
    **dict.fromkeys(("dict_type", "model_type", "dataclass_type"), "Should be an object, in braces"),
    **dict.fromkeys(
        ("datetime_type", "datetime_parsing", "datetime_from_date_parsing"),
        "Should be a time such as 2027-01-02T09:00:00Z, or a number since the epoch",
    ),
}


@dataclass(frozen=True, slots=True)
class BadEntry:
    """A report or an outcome that was refused, by its place in the list."""

    index: int
    message: str


def parse_session_reports(body: bytes, caller: Caller) -> tuple[list[Report], list[BadEntry]]:
    """One report or a list of them. A bad one costs the others nothing."""
    reports, bad = [], []
    for index, item in enumerate(entries_of(body, "a session report", "reports")):
        try:
            reports.append(checked_report(item, caller))
        except Rejected as error:
            bad.append(BadEntry(index, str(error)))
    return reports, bad


def checked_report(document: object, caller: Caller = SENDER) -> Report:
    if _is_too_long(document):
        raise Rejected(_TOO_LONG)
    try:
        report = validate_report(document)
        stored = report.model_dump_json(exclude_defaults=True)
    except ValidationError as error:
        raise Rejected(describe(error, "report")) from None
    if Right.ADMINISTER not in caller.rights and (field := next((f for f in _VERDICTS if getattr(report, f)), None)):
        raise Rejected(f"{field}: {_NEEDS_FULL_ACCESS}")
    return Report(session_id=report.id, kind=ReportKind.SESSION, body=stored)


def entries_of(body: bytes, one: str, many: str) -> list[object]:
    document = parse_json(body)
    if not isinstance(document, dict | list):
        raise Rejected(f"The body must be {one}, or a list of them.")
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_REPORTS:
        raise TooLarge(f"The list has {len(items):,} {many}, and the limit is {MAX_REPORTS:,}.")
    return items


def describe(error: ValidationError, whole: str) -> str:
    """An entry's first mistake. `whole` stands for the place when the mistake is in no one field."""
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"])) or whole
    why = _IN_JSON_TERMS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    return f"{where}: {why}"


def _is_too_long(report: object) -> bool:
    """Each entry becomes a model or an error, either of which takes a kilobyte."""
    entries = _entries([report], _LISTS)
    return len(entries) > MAX_REPORT_ENTRIES or len(entries + _entries(entries, _LISTS_INSIDE)) > MAX_REPORT_ENTRIES


def _entries(holders: list[object], names: tuple[str, ...]) -> list[object]:
    lists = (holder[name] for holder in holders if isinstance(holder, dict) for name in names if name in holder)
    return [entry for found in lists if isinstance(found, list) for entry in found]


def decode_reports(requests: Sequence[list[Report]]) -> Decoded:
    reports = [report for request in requests for report in request]
    rows = {name: [str(getattr(report, name)) for report in reports] for name in ("session_id", "kind", "body")}
    ends_its_call = {"trace_id": "", "rank": 0, "is_model": False, "ends_call": True, "start_ns": 0, "end_ns": 0}
    marks = [ends_its_call | {"session_id": report.session_id, "size": len(report.body)} for report in reports]
    return Decoded(Rows("reports", pa.table(rows), pa.Table.from_pylist(marks, MARK)), [0] * len(requests))
