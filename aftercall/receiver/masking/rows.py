"""Finds the values to mask in decoded spans and log records, and puts them back. Python runs only for those."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aftercall.receiver.columns import offsets, regroup
from aftercall.receiver.masking.text import MAY_HOLD_ANY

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


class Suspects:
    """The values of the chosen rows that may hold something."""

    def __init__(self, rows: pa.Table, chosen: pa.BooleanArray) -> None:
        self._rows = rows
        self._places: dict[tuple[str, str], int] = {}
        names = (name for name in _CONTENT if name in rows.column_names)
        self._rebuilders = {name: self._search(rows[name].combine_chunks(), chosen) for name in names}

    @property
    def values(self) -> list[tuple[str, str]]:
        """Each key and text once, though a call's history comes again in each of its spans."""
        return list(self._places)

    def replaced_by(self, masked: list[str]) -> pa.Table:
        """The rows, given a text for each of `values`."""
        rows, texts = self._rows, pa.array(masked, pa.string())
        for name, rebuild in self._rebuilders.items():
            rows = rows.set_column(rows.column_names.index(name), name, rebuild(texts))
        return rows

    def _search(self, values: pa.Array, chosen: pa.BooleanArray, keys: pa.Array | None = None) -> _Rebuilder:
        if isinstance(values, pa.ListArray):
            starts = offsets(values)
            inside = pa.array(np.repeat(chosen.to_numpy(zero_copy_only=False), np.diff(starts.to_numpy())))
            if isinstance(values, pa.MapArray):
                rebuild = self._search(values.items, inside, values.keys)
                return lambda masked: pa.MapArray.from_arrays(starts, values.keys, rebuild(masked))
            rebuild = self._search(values.values, inside)
            return lambda masked: regroup(values, rebuild(masked))
        if not pc.max(pc.binary_length(values)).as_py():
            return lambda _: values
        suspects = pc.and_(chosen, may_hold_any(values))
        if not suspects.true_count:
            return lambda _: values
        texts = values.filter(suspects).to_pylist()
        names = keys.filter(suspects).to_pylist() if keys else [""] * len(texts)
        places = [self._places.setdefault(value, len(self._places)) for value in zip(names, texts, strict=True)]
        return lambda masked: pc.replace_with_mask(values, suspects, masked.take(places))
