"""Decodes the requests of a batch together, and lets a bad one fail alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import structlog

from aftercall.clickhouse.telemetry.writer import Rows
from aftercall.receiver.limits import MIB
from aftercall.receiver.otlp.records import Decoded
from aftercall.schema.errors import Rejected

log = structlog.get_logger()

# Decoding holds the interpreter's lock, so a larger batch would stall the event loop.
BATCH_BYTES = 8 * MIB
# A batch takes many times its size in memory, so those that one large request has swollen go one at a time.
HEAVY_BYTES = 2 * BATCH_BYTES

Result = int | Exception
"""The count of a request's refused records, or why all of it is refused."""


@dataclass(frozen=True, slots=True)
class Request:
    decode: Callable[[Sequence[Any]], Decoded]
    payload: Any
    size: int


@dataclass(frozen=True, slots=True)
class Ready:
    """Rows that are decoded and masked already."""

    batches: list[Rows]
    size: int


def decode_batch(requests: Sequence[Request]) -> tuple[list[Decoded], list[Result]]:
    by_decoder = defaultdict(list)
    for index, request in enumerate(requests):
        by_decoder[request.decode].append(index)
    batches: list[Decoded] = []
    results: dict[int, Result] = {}
    groups = list(by_decoder.items())
    while groups:
        decode, indexes = groups.pop()
        try:
            decoded = decode([requests[index].payload for index in indexes])
        except Exception as error:
            if len(indexes) > 1:
                half = len(indexes) // 2
                groups += [(decode, indexes[:half]), (decode, indexes[half:])]
            elif isinstance(error, Rejected):
                results[indexes[0]] = error.with_traceback(None)  # its frames hold all that was decoded
            else:
                log.warning("a request could not be decoded", error=type(error).__name__)
                results[indexes[0]] = Rejected(f"The request could not be decoded: {str(error)[:300]}")
        else:
            batches.append(decoded)
            results.update(zip(indexes, decoded.refused, strict=True))
    return batches, [results[index] for index in range(len(requests))]


def join(batches: Sequence[Rows]) -> list[Rows]:
    """One batch for each table, since an insert costs much the same at any size."""
    by_table = defaultdict(list)
    for batch in batches:
        by_table[batch.table].append(batch)
    return [
        Rows(table, pa.concat_tables(part.rows for part in parts), pa.concat_tables(part.marks for part in parts))
        for table, parts in by_table.items()
    ]
