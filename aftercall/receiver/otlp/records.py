"""What spans and log records share: a resource, a scope, attributes, and the call that those name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import Message

from aftercall.clickhouse.telemetry.writer import MARK, UNNAMED_RANK, Rows
from aftercall.frameworks.identity import AMBIGUOUS_IDS, REDACTION_FLAG, SCRUBBED, SESSION_ID_RANKS
from aftercall.receiver.otlp.columns import EMPTY, decode, field, text
from aftercall.receiver.otlp.values import attribute_maps
from aftercall.schema.calls.conversation import MAX_ID_BYTES


@dataclass(frozen=True, slots=True)
class Decoded:
    rows: Rows
    refused: list[int]
    """For each request, how many of its records were left out."""
    redacted: pa.BooleanArray | None = None
    """Which rows asked to be masked, if any did."""


class Attributes:
    """One map for each record, looked up where it is stored once: on the resource, the scope or the record."""

    def __init__(self, key_values: pa.ListArray, owner_of_record: pa.Array | None = None) -> None:
        self._maps = attribute_maps(key_values)
        self._owner_of_record = owner_of_record
        keys = self._maps.keys.dictionary_encode()
        self._codes: dict[str, int] = {key: code for code, key in enumerate(keys.dictionary.to_pylist())}
        self._code_of_pair = keys.indices.to_numpy()

    def __contains__(self, key: str) -> bool:
        """Whether any record has it."""
        return key in self._codes

    def column(self) -> pa.Array:
        return self._for_each_record(self._maps)

    def get(self, key: str) -> pa.Array:
        """Null where the key is missing or its value is empty."""
        # Arrow's `map_lookup` goes row by row, and takes several times as long.
        bounds = self._maps.offsets.to_numpy()
        matches = np.append(np.flatnonzero(self._code_of_pair == self._codes.get(key, -1)), bounds[-1])
        firsts = matches[np.searchsorted(matches, bounds[:-1])]
        values = self._maps.items.take(pa.array(firsts, mask=firsts >= bounds[1:]))
        return self._for_each_record(pc.if_else(pc.equal(values, EMPTY), None, values))

    def _for_each_record(self, values: pa.Array) -> pa.Array:
        return values if self._owner_of_record is None else values.take(self._owner_of_record)


class Records:
    """The spans or log records of several requests, side by side."""

    def __init__(self, request: type[Message], payloads: Sequence[bytes], scopes_field: str, records_field: str):
        resource_lists = decode(request, pa.array(payloads, pa.binary()))
        scope_lists = field(resource_lists.values, scopes_field)
        record_lists = field(scope_lists.values, records_field)
        self._resources, self._scopes, self.structs = resource_lists.values, scope_lists.values, record_lists.values
        self._scope_of = pc.list_parent_indices(record_lists)
        self._resource_of = pc.list_parent_indices(scope_lists).take(self._scope_of)
        self._request_of = pc.list_parent_indices(resource_lists).take(self._resource_of).to_numpy()
        self._request_sizes = np.array([*map(len, payloads)])
        self._request_counts = np.bincount(self._request_of, minlength=len(payloads))
        self.own = Attributes(field(self.structs, "attributes"))
        self.scope = Attributes(field(self._scopes, "scope", "attributes"), self._scope_of)
        self.resource = Attributes(field(self._resources, "resource", "attributes"), self._resource_of)
        self.session_ids, self._ranks = self._name_calls()

    def scope_text(self, *path: str) -> pa.Array:
        return text(self._scopes, *path).take(self._scope_of)

    def resource_text(self, *path: str) -> pa.Array:
        return text(self._resources, *path).take(self._resource_of)

    def service_names(self) -> pa.Array:
        return self.resource.get("service.name").fill_null(EMPTY)

    def positions(self) -> pa.Array:
        """Each record's place in its own request."""
        firsts = np.cumsum(self._request_counts) - self._request_counts
        return pa.array(np.arange(len(self.structs)) - firsts[self._request_of], pa.uint32())

    def have_any(self, keys: Iterable[str]) -> pa.Array:
        return self._any(self.own.get(key).is_valid() for key in keys if key in self.own)

    def match_any(self, scopes_and_names: Iterable[tuple[str, str]], names: pa.Array) -> pa.Array:
        scopes = self.scope_text("scope", "name")
        return self._any(pc.and_(pc.equal(scopes, scope), pc.equal(names, name)) for scope, name in scopes_and_names)

    def keep(self, table: str, columns: dict[str, pa.Array], valid: pa.Array | bool, **marks: pa.Array) -> Decoded:
        """The valid records as rows, with one mark for each call and trace."""
        valid = pc.and_(pc.less_equal(pc.binary_length(self.session_ids), MAX_ID_BYTES), valid)
        rows = pa.table(columns | {"SessionId": self.session_ids})
        # Assembly sizes its batches by these, and rows can be many times the bytes that were sent.
        growth = max(1, rows.nbytes // max(1, self._request_sizes.sum()))
        sizes = (growth * self._request_sizes // np.maximum(self._request_counts, 1))[self._request_of]
        touched = pa.table(
            {"session_id": self.session_ids, "trace_id": columns["TraceId"], "rank": self._ranks, "size": sizes} | marks
        )
        invalid = ~valid.to_numpy(zero_copy_only=False)
        if invalid.any():
            rows, touched = rows.filter(valid), touched.filter(valid)
        refused = np.bincount(self._request_of[invalid], minlength=len(self._request_sizes))
        flags = self._look_up(REDACTION_FLAG)
        redacted = None if flags is None else pc.equal(pc.utf8_lower(flags), "true").fill_null(False).filter(valid)
        return Decoded(Rows(table, rows, _one_mark_each(touched)), refused.tolist(), redacted)

    def _name_calls(self) -> tuple[pa.Array, pa.Array]:
        ids, ranks = pa.repeat(EMPTY, len(self.structs)), pa.repeat(UNNAMED_RANK, len(self.structs))
        for key, rank in reversed(SESSION_ID_RANKS.items()):
            if (found := self._look_up(key)) is not None:
                found = _as_ids(found)
                ids, ranks = pc.coalesce(found, ids), pc.if_else(found.is_valid(), rank, ranks)
        return ids, ranks

    def _look_up(self, key: str) -> pa.Array | None:
        levels = [level.get(key) for level in (self.own, self.scope, self.resource) if key in level]
        if not levels:
            return None
        found = pc.coalesce(*levels)
        if key not in AMBIGUOUS_IDS:
            return found
        prefix, companion_key = AMBIGUOUS_IDS[key]
        companion = self._look_up(companion_key)
        is_id = pc.or_(pc.starts_with(found, prefix), False if companion is None else companion.is_valid())
        return pc.if_else(is_id, found, None)

    def _any(self, masks: Iterable[pa.Array]) -> pa.Array:
        return reduce(pc.or_, masks, pa.repeat(False, len(self.structs)))


def _as_ids(values: pa.Array) -> pa.Array:
    """Some tracers encode every attribute as JSON, which puts an id in quotes. A scrubbed id names no call."""
    if pc.any(pc.starts_with(values, '"')).as_py():
        values = pc.replace_substring_regex(values, r'^"([^"\\]+)"$', r"\1")
    scrubbed = pc.starts_with(values, SCRUBBED)
    return pc.if_else(scrubbed, None, values) if pc.any(scrubbed).as_py() else values


def _one_mark_each(touched: pa.Table) -> pa.Table:
    folds = {"rank": "min", "is_model": "any", "ends_call": "any", "start_ns": "min", "end_ns": "max", "size": "sum"}
    marks = touched.group_by(["session_id", "trace_id"], use_threads=False).aggregate(list(folds.items()))
    marks = marks.rename_columns({f"{name}_{fold}": name for name, fold in folds.items()}).select(MARK.names).cast(MARK)
    return marks.filter(pc.or_(pc.not_equal(marks["session_id"], EMPTY), pc.not_equal(marks["trace_id"], EMPTY)))
