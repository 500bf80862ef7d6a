"""Gathers the pieces of a batch of calls, reading only their rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter

from more_itertools import constrained_batches

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.telemetry import limits, ownership, pieces
from aftercall.clickhouse.telemetry.marks import MixedTrace
from aftercall.frameworks import needs_spare_logs
from aftercall.schema.calls.evidence import Evidence, LogRecord, LogUse, Span

BATCH_BYTES = 16 << 20


@dataclass(slots=True)
class Location:
    """Where one call's pieces are."""

    session_id: str
    first_received_at: datetime
    last_received_at: datetime
    size: int
    trace_ids: list[str]
    provisional: bool = False
    mixed_traces: list[tuple[MixedTrace, set[str]]] = field(default_factory=list)
    """Each trace comes with the calls that own it, whether or not this call is one of them."""


async def locate(db: Database, session_ids: Collection[str]) -> list[Location]:
    """Leaves out an id that is no call: it has no pieces, or a better id owns them all."""
    files = await pieces.files(db, session_ids)
    traced = [file.session_id for file in files if any(file.trace_ids)]
    found = await pieces.mixed_traces(db, traced) if traced else []
    mixed = {trace.trace_id: (trace, ownership.owners(trace)) for trace in found}
    locations = []
    for file in files:
        location = Location(file.session_id, file.first_received_at, file.last_received_at, file.size, file.trace_ids)
        location.mixed_traces = [mixed[trace_id] for trace_id in file.trace_ids if trace_id in mixed]
        owned = [(trace, owners) for trace, owners in location.mixed_traces if file.session_id in owners]
        if not owned and len(location.mixed_traces) == len(file.trace_ids):
            continue
        for claim in (claim for trace, owners in owned for claim in trace.claims if claim.session_id not in owners):
            location.first_received_at = min(location.first_received_at, claim.first_received_at)
            location.last_received_at = max(location.last_received_at, claim.last_received_at)
            location.size += claim.size
        unnamed = not any(claim.session_id for trace, _ in owned for claim in trace.claims)
        location.provisional = file.trace_ids == [file.session_id] and bool(owned) and unnamed
        locations.append(location)
    return locations


def batches(locations: list[Location], most_calls: int | None = None) -> Iterator[list[Location]]:
    """A batch is bounded by bytes, since one long call can outweigh a thousand short ones."""
    return map(list, constrained_batches(locations, BATCH_BYTES, most_calls, attrgetter("size"), strict=False))


async def refuse_if_too_large(db: Database, locations: list[Location]) -> None:
    for location in locations:
        if location.size > limits.LARGE_CALL_BYTES:
            await limits.refuse_too_much(db, _scope([location]))


async def gather(db: Database, locations: list[Location]) -> list[Evidence]:
    mixed, scope = _mixed(locations), _scope(locations)
    has_traces = any(any(location.trace_ids) for location in locations)
    spans = await pieces.spans(db, scope, large=locations[0].size > BATCH_BYTES) if has_traces else []
    spans_by_trace: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in spans:
        if span.trace_id in mixed:
            spans_by_trace[span.trace_id][span.span_id] = span

    def owner(named: str, trace_id: str, span_id: str) -> str | None:
        if trace_id not in mixed:
            return named
        return ownership.owner_of(named, span_id, mixed[trace_id][1], spans_by_trace[trace_id])

    calls: dict[str | None, Evidence] = {location.session_id: _blank(location) for location in locations}

    def add_logs(records: list[LogRecord]) -> None:
        for record in records:
            if call := calls.get(owner(record.session_id, record.trace_id, record.span_id)):
                call.logs.append(record)

    for span in spans:
        if call := calls.get(owner(span.session_id, span.trace_id, span.span_id)):
            call.spans.append(span)
    for report in await pieces.reports(db, scope):
        calls[report.session_id].reports.append(report)
    add_logs(await pieces.logs(db, scope, LogUse.CONVERSATION))
    if lacking := [call.session_id for call in calls.values() if needs_spare_logs(call)]:
        add_logs(await pieces.logs(db, replace(scope, session_ids=lacking, mixed_trace_ids=[]), LogUse.SPARE))
    for call in calls.values():
        call.logs.sort(key=attrgetter("time_ns", "position"))
    return list(calls.values())


async def without_logs(db: Database, locations: list[Location]) -> set[str]:
    ids = {location.session_id for location in locations}
    return ids - await pieces.with_logs(db, _scope(locations)) if ids else set()


def _blank(location: Location) -> Evidence:
    return Evidence(
        session_id=location.session_id,
        provisional=location.provisional,
        first_received_at=location.first_received_at,
        last_received_at=location.last_received_at,
        spans=[],
        logs=[],
        reports=[],
    )


def _mixed(locations: list[Location]) -> dict[str, tuple[MixedTrace, set[str]]]:
    return {trace.trace_id: (trace, owners) for location in locations for trace, owners in location.mixed_traces}


def _scope(locations: list[Location]) -> pieces.Scope:
    mixed = _mixed(locations)
    outranked = {c.session_id for trace, owners in mixed.values() for c in trace.claims if c.session_id not in owners}
    return pieces.Scope(
        session_ids=[location.session_id for location in locations],
        mixed_trace_ids=list(mixed),
        outranked_ids=list(outranked),
        since=min(location.first_received_at for location in locations),
        last_day=max(location.last_received_at for location in locations).date(),
    )
