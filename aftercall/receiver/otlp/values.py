"""OTLP's attribute values as the text that the store keeps: scalars spelled out, arrays and maps as JSON."""

import base64

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from opentelemetry.proto.common.v1.common_pb2 import ArrayValue, KeyValueList

from aftercall.receiver.limits import MAX_NESTED_BYTES, MAX_VALUES, refuse_past, too_many
from aftercall.receiver.otlp.columns import EMPTY, decode, field, offsets, regroup, text

_NO_TEXT = pa.scalar(None, pa.string())
_SHORT_ESCAPES = {ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t", ord('"'): '\\"', ord("\\"): "\\\\"}


def attribute_maps(key_values: pa.ListArray) -> pa.MapArray:
    pairs = key_values.values
    return pa.MapArray.from_arrays(offsets(key_values), text(pairs, "key"), as_text(field(pairs, "value")))


def as_text(values: pa.StructArray) -> pa.Array:
    strings = field(values, "string_value")
    if not strings.null_count:
        return strings
    doubles = field(values, "double_value").cast(pa.string())
    # Strings are nearly all the bytes, and `coalesce` would copy them again each time that its buffer grows.
    return pc.if_else(
        strings.is_valid(), strings, pc.coalesce(_base64(values), doubles, *_plain_json(values, 0), EMPTY)
    )


def _as_json(values: pa.StructArray, copied: int) -> pa.Array:
    strings = pc.coalesce(field(values, "string_value"), _base64(values))
    doubles = field(values, "double_value")
    finite = pc.if_else(pc.is_finite(doubles), doubles.cast(pa.string()), _NO_TEXT)
    return pc.coalesce(_quoted(strings), finite, *_plain_json(values, copied), pa.scalar("null"))


def _plain_json(values: pa.StructArray, copied: int) -> list[pa.Array]:
    """The kinds of value whose text is their JSON."""
    scalars = [field(values, kind).cast(pa.string()) for kind in ("int_value", "bool_value")]
    return scalars + _nested(field(values, "array_value"), field(values, "kvlist_value"), copied)


def _nested(encoded_arrays: pa.Array, encoded_maps: pa.Array, copied: int) -> list[pa.Array]:
    """Decodes one level of nesting, each distinct value once, and recurses once for everything inside it.

    `copied` is the bytes of the levels above, which all stay in memory meanwhile.
    """
    if encoded_arrays.null_count == len(encoded_arrays) and encoded_maps.null_count == len(encoded_maps):
        return []
    distinct_arrays, distinct_maps = encoded_arrays.dictionary_encode(), encoded_maps.dictionary_encode()
    copied += distinct_arrays.dictionary.nbytes + distinct_maps.dictionary.nbytes
    refuse_past(MAX_NESTED_BYTES, copied, "With each value counted once for every array or map around it, the request")
    arrays = decode(ArrayValue, distinct_arrays.dictionary)
    maps = decode(KeyValueList, distinct_maps.dictionary)
    values = pa.concat_arrays([arrays.values, field(maps.values, "value").cast(arrays.type.value_type)])
    inside = _as_json(values, copied)
    items, members = inside[: len(arrays.values)], inside[len(arrays.values) :]
    members = _joined(_quoted(text(maps.values, "key")), ":", members)
    return [
        _joined("[", pc.binary_join(regroup(arrays, items), ","), "]").take(distinct_arrays.indices),
        _joined("{", pc.binary_join(regroup(maps, members), ","), "}").take(distinct_maps.indices),
    ]


def _quoted(strings: pa.Array) -> pa.Array:
    data = np.frombuffer(strings.buffers()[2] or b"", np.uint8)
    is_control = data < 0x20
    if np.count_nonzero(is_control) > MAX_VALUES:  # most grow sixfold
        raise too_many(MAX_VALUES, "control characters in its arrays and maps")
    unsafe = np.unique(data[is_control | (data == ord('"')) | (data == ord("\\"))])
    # The backslash is the highest of them, and must be escaped before the others add more.
    for byte in reversed(unsafe.tolist()):
        strings = pc.replace_substring(strings, chr(byte), _SHORT_ESCAPES.get(byte, f"\\u{byte:04x}"))
    return _joined('"', strings, '"')


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, EMPTY)


def _base64(values: pa.StructArray) -> pa.Array:
    distinct = field(values, "bytes_value").dictionary_encode()
    encoded = [base64.b64encode(value).decode() for value in distinct.dictionary.to_pylist()]
    return pa.array(encoded, pa.string()).take(distinct.indices)
