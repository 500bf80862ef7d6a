"""Protobuf to Arrow, and whole-column conversions. No Python runs per row."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message
from ptars import HandlerPool

from aftercall.receiver.otlp.descriptors import with_opaque_fields

# In the year 2116. DateTime64(9) ends in 2262, and a start plus a duration must stay inside it.
_LATEST_NS = pa.scalar(1 << 62, pa.uint64())
EMPTY = pa.scalar("")


def decode(message: type[Message], payloads: pa.BinaryArray) -> pa.ListArray:
    """The message's first field, a list, with a row for each payload."""
    if not len(payloads):
        return _no_rows(message.DESCRIPTOR)
    return _handler(message.DESCRIPTOR).array_to_record_batch(payloads).column(0)


@cache
def _no_rows(message: Descriptor) -> pa.ListArray:
    """Decoding takes half a millisecond even for no payloads."""
    return _handler(message).array_to_record_batch(pa.array([], pa.binary())).column(0)


@cache
def _handler(message: Descriptor) -> Any:
    # Arrow has no recursive types.
    descriptor = with_opaque_fields(message, ("array_value", "kvlist_value"))
    return HandlerPool([descriptor.file]).get_for_message(descriptor)


def field(structs: pa.Array, *path: str) -> pa.Array:
    """Null where any struct on the way is. With no nulls to pass down, a plain look-up is many times quicker."""
    for name in path:
        structs = pc.struct_field(structs, name) if structs.null_count else structs.field(name)
    return structs


def text(structs: pa.Array, *path: str) -> pa.Array:
    return field(structs, *path).fill_null(EMPTY)


def offsets(lists: pa.ListArray) -> pa.Array:
    """Without the validity bits, so that a missing list reads as an empty one."""
    return pa.array(lists.offsets.to_numpy())


def regroup(lists: pa.ListArray, values: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets(lists), values)


def hexadecimal(ids: pa.BinaryArray) -> pa.Array:
    if not len(ids):
        return pa.array([], pa.string())
    _, starts, data = ids.buffers()
    doubled = np.frombuffer(starts, np.int32, len(ids) + 1) * 2
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(doubled), pa.py_buffer(data.hex().lower()))


def is_id(ids: pa.Array, digits: int) -> pa.Array:
    return pc.and_(pc.equal(pc.binary_length(ids), digits), pc.not_equal(ids, "0" * digits))


def nanoseconds(times: pa.Array) -> pa.Array:
    return pc.min_element_wise(times, _LATEST_NS).cast(pa.int64())


def timestamps(nanoseconds: pa.Array) -> pa.Array:
    return nanoseconds.cast(pa.timestamp("ns", "UTC"))


def named(codes: pa.Array, names: Sequence[str]) -> pa.Array:
    """Enum values by name. One from a newer protocol reads as the first."""
    numbers = codes.fill_null(0).to_numpy()
    return pa.array(names).take(np.where((numbers >= 0) & (numbers < len(names)), numbers, 0))
