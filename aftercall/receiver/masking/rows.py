"""Finds the values to mask in decoded spans and log records, and puts them back. Python runs only for those."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aftercall.receiver.masking.text import MAY_HOLD_ANY
from aftercall.receiver.otlp.columns import offsets, regroup

_CONTENT = (
    "SpanName",
    "StatusMessage",
    "Body",
    "SpanAttributes",
    "LogAttributes",
    "ScopeAttributes",
    "ResourceAttributes",
    "Events.Name",
    "Events.Attributes",
    "Links.Attributes",
)
_Rebuilder = Callable[[pa.Array], pa.Array]


def may_hold_any(texts: pa.Array) -> pa.BooleanArray:
    return pc.match_substring_regex(texts, MAY_HOLD_ANY)


class _Column(NamedTuple):
    """The texts inside a column's lists and maps, side by side."""

    texts: pa.Array
    keys: pa.Array | None
    chosen: pa.BooleanArray
    rebuild: _Rebuilder
    """Makes the column again from other texts."""


class Suspects:
    """The values of the chosen rows that may hold something."""

    def __init__(self, rows: pa.Table, chosen: pa.BooleanArray) -> None:
        self._rows = rows
        self._places: dict[tuple[str, str], int] = {}
        self._found: dict[str, tuple[_Column, pa.BooleanArray, list[int]]] = {}
        names = [name for name in _CONTENT if name in rows.column_names]
        columns = [_flatten(rows[name].combine_chunks(), chosen) for name in names]
        for name, column, matches in zip(names, columns, _search([each.texts for each in columns]), strict=True):
            if (suspects := pc.and_(column.chosen, matches)).true_count:
                texts = column.texts.filter(suspects).to_pylist()
                keys = column.keys.filter(suspects).to_pylist() if column.keys else [""] * len(texts)
                places = [self._places.setdefault(value, len(self._places)) for value in zip(keys, texts, strict=True)]
                self._found[name] = column, suspects, places

    @property
    def values(self) -> list[tuple[str, str]]:
        """Each key and text once, though a call's history comes again in each of its spans."""
        return list(self._places)

    def replaced_by(self, masked: list[str]) -> pa.Table:
        """The rows, given a text for each of `values`."""
        rows, texts = self._rows, pa.array(masked, pa.string())
        for name, (column, suspects, places) in self._found.items():
            rebuilt = column.rebuild(pc.replace_with_mask(column.texts, suspects, texts.take(places)))
            rows = rows.set_column(rows.column_names.index(name), name, rebuilt)
        return rows


def _flatten(values: pa.Array, chosen: pa.BooleanArray) -> _Column:
    if not isinstance(values, pa.ListArray):
        return _Column(values, None, chosen, lambda texts: texts)
    starts = offsets(values)
    inside = pa.array(np.repeat(chosen.to_numpy(zero_copy_only=False), np.diff(starts.to_numpy())))
    if isinstance(values, pa.MapArray):
        keys = values.keys
        return _Column(values.items, keys, inside, lambda texts: pa.MapArray.from_arrays(starts, keys, texts))
    inner = _flatten(values.values, inside)
    return inner._replace(rebuild=lambda texts: regroup(values, inner.rebuild(texts)))


def _search(columns: list[pa.Array]) -> list[pa.BooleanArray]:
    """One search of the distinct texts. Each search starts slowly, while RE2 builds its automaton."""
    encoded = pa.chunked_array(columns).dictionary_encode().combine_chunks()
    matches = may_hold_any(encoded.dictionary).take(encoded.indices)
    return [matches[start:end] for start, end in pairwise(accumulate(map(len, columns), initial=0))]
