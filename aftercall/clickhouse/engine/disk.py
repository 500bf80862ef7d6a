"""Keeps the embedded engine from writing to a disk that cannot take it.

chdb ignores a failed write(): it commits the part cut short, and reports success. So no write may be left to fail.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import orjson

# Senders are refused first, which leaves the leader room to finish its work and to apply retention.
_ROOM_FOR_SENDERS = 64 << 20
_ROOM_FOR_THE_REST = 8 << 20
_SENT = ("otel_traces", "otel_logs", "reports")
_METADATA_BYTES = 64 << 10
_ONE_ANSWER = "SETTINGS check_query_single_value_result = 1"

NEW_PARTS = """
    SELECT table, name FROM system.parts
    WHERE database = currentDatabase() AND active AND modification_time > now() - 600
        AND min_block_number = max_block_number AND data_version = min_block_number
"""


@contextmanager
def room_for(folder: Path, table: str, size: int, query: Callable[[str], bytes]) -> Iterator[None]:
    """Raises before a write that might not fit, and after one during which something else filled the disk."""
    _require(folder, size, _ROOM_FOR_SENDERS if table in _SENT else _ROOM_FOR_THE_REST)
    yield
    try:
        _require(folder, 0, _METADATA_BYTES)
    except OSError:
        for part in map(orjson.loads, query(NEW_PARTS).splitlines()):
            table, name = part["table"], part["name"]
            if not orjson.loads(query(f"CHECK TABLE {table} PART '{name}' {_ONE_ANSWER}"))["result"]:
                query(f"ALTER TABLE {table} DROP PART '{name}'")
        raise


def _require(folder: Path, size: int, spare: int) -> None:
    try:
        if shutil.disk_usage(folder).free < size + spare:
            raise OSError
        # Free space says nothing of a user's quota, or of a limit on the size of files.
        if size and hasattr(os, "posix_fallocate"):
            with TemporaryFile(dir=folder, buffering=0) as probe:
                os.posix_fallocate(probe.fileno(), 0, size + _METADATA_BYTES)
    except OSError:
        raise OSError("The disk is full (NOT_ENOUGH_SPACE)") from None
