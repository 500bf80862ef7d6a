"""Counts a request's values, and refuses too many. One of 2 bytes can take 200 once it is decoded."""

from collections import defaultdict
from typing import cast

import numpy as np
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from aftercall.receiver.limits import MAX_VALUES, too_many
from aftercall.receiver.otlp.descriptors import one_level_of

# Each level is another pass over the request. Below these, the estimate stands.
_LEVELS_COUNTED = 20


def count_json_values(data: bytes) -> int:
    """Each follows a comma or an opening bracket. Those in strings count too: strings hold JSON that is read later."""
    codes = np.frombuffer(data, np.uint8)
    count = sum(int(np.count_nonzero(codes == mark)) for mark in b",[{")
    if count > MAX_VALUES:
        raise too_many(MAX_VALUES, "JSON values, counted by their commas and opening brackets")
    return count


def estimate_messages(encoded: bytes) -> int:
    """Every small or nested message has a control character for its length or its tag, and text has few."""
    return int(np.count_nonzero(np.frombuffer(encoded, np.uint8) < 0x20))


def count_messages(request: type[Message], payload: bytes) -> int:
    """The estimate clears nearly every request. Others are counted by level, until the answer is sure."""
    if len(payload) > MAX_VALUES:  # its attributes may hold JSON
        count_json_values(payload)
    counted, level = 0, {cast(Descriptor, request.DESCRIPTOR): payload}
    for _ in range(_LEVELS_COUNTED):
        if (at_most := counted + sum(map(estimate_messages, level.values()))) <= MAX_VALUES:
            return at_most
        found, level = _peel(level)
        if (counted := counted + found) > MAX_VALUES:
            break
    raise too_many(MAX_VALUES, "attributes, events, links and other values")


def _peel(level: dict[Descriptor, bytes]) -> tuple[int, dict[Descriptor, bytes]]:
    """How many messages are directly inside these, and their contents, joined by type.

    Merging them drops only each one's tag and length, which are 2 bytes for a small message.
    """
    dropped, below = 0, defaultdict[Descriptor, bytes](bytes)
    for kind, encoded in level.items():
        merged = one_level_of(kind).FromString(encoded)
        for field, child in merged.ListFields():
            if inner_kind := kind.fields_by_name[field.name].message_type:
                contents = child.SerializeToString()
                below[inner_kind] += contents
                dropped -= len(contents)
                merged.ClearField(field.name)
        dropped += len(encoded) - merged.ByteSize()
    return dropped // 2, below
