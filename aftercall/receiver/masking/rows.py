"""Masks the content of decoded spans and log records. Python runs only for values that may hold something."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aftercall.receiver.columns import offsets, regroup
from aftercall.receiver.masking.text import MAY_HOLD_ANY, Masker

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


def mask_rows(rows: pa.Table, chosen: pa.BooleanArray, masker: Masker) -> pa.Table:
    # A call's history comes again in each of its spans.
    mask = cache(masker.attribute)

    def masked(values: pa.Array, chosen: pa.BooleanArray, keys: pa.Array | None = None) -> pa.Array:
        if isinstance(values, pa.ListArray):
            starts = offsets(values)
            inside = pa.array(np.repeat(chosen.to_numpy(zero_copy_only=False), np.diff(starts.to_numpy())))
            if isinstance(values, pa.MapArray):
                return pa.MapArray.from_arrays(starts, values.keys, masked(values.items, inside, values.keys))
            return regroup(values, masked(values.values, inside))
        suspects = pc.and_(chosen, pc.match_substring_regex(values, MAY_HOLD_ANY))
        texts = values.filter(suspects).to_pylist()
        names = keys.filter(suspects).to_pylist() if keys else [""] * len(texts)
        return pc.replace_with_mask(values, suspects, pa.array(map(mask, names, texts), pa.string()))

    for name in _CONTENT:
        if name in rows.column_names:
            rows = rows.set_column(rows.column_names.index(name), name, masked(rows[name].combine_chunks(), chosen))
    return rows
