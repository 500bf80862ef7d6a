"""JSON session reports, and reports of either kind to rows of `reports`."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pydantic import ValidationError

from aftercall.clickhouse.writer import MARK, Rows
from aftercall.receiver.json_text import parse_json
from aftercall.receiver.limits import MAX_REPORTS
from aftercall.receiver.records import Decoded
from aftercall.schema.errors import Rejected, TooLarge
from aftercall.schema.evidence import Report, ReportKind
from aftercall.schema.report import SessionReport


@dataclass(frozen=True, slots=True)
class BadReport:
    index: int
    message: str


def parse_session_reports(body: bytes) -> tuple[list[Report], list[BadReport]]:
    """One report or a list of them. A bad one costs the others nothing."""
    document = parse_json(body)
    if not isinstance(document, dict | list):
        raise Rejected("The body must be a session report, or a list of them.")
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_REPORTS:
        raise TooLarge(f"The list has {len(items):,} reports, and the limit is {MAX_REPORTS:,}.")
    reports, bad = [], []
    for index, item in enumerate(items):
        try:
            report = SessionReport.model_validate(item)
            stored = report.model_dump_json(exclude_defaults=True)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "report"
            bad.append(BadReport(index, f"{where}: {problem['msg'].removeprefix('Value error, ')}"))
        else:
            reports.append(Report(session_id=report.id, kind=ReportKind.SESSION, body=stored))
    return reports, bad


def decode_reports(requests: Sequence[list[Report]]) -> Decoded:
    reports = [report for request in requests for report in request]
    rows = {name: [str(getattr(report, name)) for report in reports] for name in ("session_id", "kind", "body")}
    ends_its_call = {"trace_id": "", "rank": 0, "is_model": False, "ends_call": True, "start_ns": 0, "end_ns": 0}
    marks = [ends_its_call | {"session_id": report.session_id, "size": len(report.body)} for report in reports]
    return Decoded(Rows("reports", pa.table(rows), pa.Table.from_pylist(marks, MARK)), [0] * len(requests))
