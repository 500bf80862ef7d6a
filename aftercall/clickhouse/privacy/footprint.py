"""Finds everything that the store holds of some calls."""

from collections.abc import Collection
from dataclasses import dataclass, field

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.calls.sessions import Key
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.literals import TIME
from aftercall.clickhouse.privacy.mutations import Match, one_of
from aftercall.clickhouse.telemetry import evidence, ownership, pieces
from aftercall.clickhouse.telemetry.evidence import Location

REPLACED_ROWS = f"""
    SELECT id, version FROM (
        SELECT id, version, gone, max(version) OVER (PARTITION BY agent_id, started_at, id) AS newest
        FROM sessions WHERE {sessions.HAS_ID}
    ) WHERE version < newest AND NOT gone
"""


@dataclass(slots=True)
class Footprint:
    ids: set[str]
    claims: set[tuple[str, str]]
    """The pieces of a trace that name an id or none, as (id, trace), where all of them belong to the calls."""
    former_ids: set[str] = field(default_factory=set)
    """What the calls were listed under before a better id arrived."""
    traces: set[str] = field(default_factory=set)
    """Those that no other call has a share in."""
    shared_spans: set[tuple[str, str, str]] = field(default_factory=set)
    """Their spans in the other traces, and the log records under those, as (id named, trace, span)."""
    keys: list[Key] = field(default_factory=list)
    replaced_rows: list[tuple[str, int]] = field(default_factory=list)
    """Old rows of other ids in their traces, as (id, version). Those were assembled from the calls' pieces too."""

    @property
    def all_ids(self) -> set[str]:
        return self.ids | self.former_ids

    def in_reports(self) -> list[Match]:
        return [one_of("session_id", self.ids)]

    def in_telemetry(self) -> list[Match]:
        return [
            Match(_strings("SessionId", "TraceId", "SpanId"), self.shared_spans),
            Match(_strings("SessionId", "TraceId"), self.claims),
            one_of("SessionId", self.ids),
        ]

    def in_trace_index(self) -> list[Match]:
        under_own_id = {trace for _, trace in self.claims} | (self.former_ids & self.traces)
        pairs = self.claims | {(trace, trace) for trace in under_own_id}
        return [Match(_strings("session_id", "trace_id"), pairs), one_of("session_id", self.ids)]

    def in_calls(self) -> list[Match]:
        """The row that says "gone" stays for now, so that a write which was in flight loses to it."""
        keys = [(key.agent_id, key.started_at, key.id) for key in self.keys]
        return [
            Match({"agent_id": "String", "started_at": TIME, "id": "String"}, keys, also="NOT gone"),
            Match({"id": "String", "version": "UInt64"}, self.replaced_rows, also="NOT gone"),
        ]


async def find(db: Database, ids: Collection[str], claims: Collection[tuple[str, str]] = ()) -> Footprint:
    """`claims` are pieces that arrived in the traces of calls which are erased already."""
    found = Footprint(set(ids), set(claims))
    neighbours = {name for claim in claims for name in claim}
    sharing = []
    for location in await evidence.locate(db, ids) if ids else ():
        shared = {trace.trace_id for trace, owners in location.mixed_traces if not owners <= found.ids}
        found.traces |= set(location.trace_ids) - shared - {""}
        for trace, _ in location.mixed_traces:
            neighbours |= {trace.trace_id, *(claim.session_id for claim in trace.claims)}
            if trace.trace_id not in shared:
                found.claims |= {(claim.session_id, trace.trace_id) for claim in trace.claims}
        if shared:
            sharing.append(location)
    for batch in evidence.batches(sharing):
        found.shared_spans |= await _shared_spans(db, batch, found.traces)
    if neighbours := (neighbours | found.traces) - found.ids - {""}:
        found.former_ids = await _former_ids(db, neighbours, found)
        others = neighbours - found.former_ids
        found.replaced_rows = await db.tuples("replaced_rows", tuple[str, int], REPLACED_ROWS, ids=others)
    found.keys = await sessions.keys_of(db, found.all_ids)
    return found


async def _shared_spans(db: Database, batch: list[Location], own_traces: set[str]) -> set[tuple[str, str, str]]:
    lesser_ids = {t.trace_id: ownership.outranked(t) | {""} for location in batch for t, _ in location.mixed_traces}
    return {
        (name, span.trace_id, span.span_id)
        for call in await evidence.gather(db, batch)
        for span in call.spans
        if span.trace_id not in own_traces
        for name in lesser_ids.get(span.trace_id, ())
    }


async def _former_ids(db: Database, candidates: set[str], calls: Footprint) -> set[str]:
    """Those that have no pieces but the calls'. A provisional call goes by its trace's id."""
    return {
        file.session_id
        for file in await pieces.files(db, candidates)
        if all(trace in calls.traces or (file.session_id, trace) in calls.claims for trace in file.trace_ids)
    }


def _strings(*columns: str) -> dict[str, str]:
    return dict.fromkeys(columns, "String")
