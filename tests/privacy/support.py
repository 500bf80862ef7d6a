import json
import os
import re
import struct
from contextlib import suppress
from pathlib import Path

import chdb
import pyarrow as pa
from livekit.protocol.metrics import MetricsRecordingHeader

from tests.support import forking

ERASE = "mutation($id: ID!) { sessionErase(id: $id) { deletedId userErrors { code } } }"
# A compressed block starts with its codec, its own size and the size of its content.
_BLOCK = re.compile(rb"(?=([\x82\x90]...\x00...\x00))", re.DOTALL)
_CODECS = {0x82: "lz4_raw", 0x90: "zstd"}


def erase(server, id):
    assert server.gql(ERASE, id=id) == {"deletedId": id, "userErrors": []}


def everything_on_disk(server):
    """Stops the server, and gives every row in its files, even those that a delete only hid."""
    assert server.stop() == 0
    return forking.output_of(_print_every_row, server.folder / "data/clickhouse")


def _print_every_row(folder):
    tables = "SELECT name FROM system.tables WHERE database = 'aftercall' AND engine LIKE '%MergeTree'"
    with chdb.connect(str(folder)) as store:
        for table in store.query(tables, "TSV").data().split():
            rows = store.query(f"SELECT * FROM aftercall.{table} SETTINGS apply_deleted_mask = 0", "TSV").bytes()
            print(table, rows.decode(errors="replace"))


def files_holding(folder, texts):
    """For each text, the files that hold it in their name, in clear or in a block that ClickHouse compressed."""
    found = {}
    for file in _files(folder):
        with suppress(FileNotFoundError):
            data = file.read_bytes()
            if data.count(0) == len(data):  # The ballast is large, and searching it would take most of the time.
                data = b""
            content = bytes(file) + data + b"".join(_blocks(data))
            for text in texts:
                if text.encode() in content:
                    found.setdefault(text, []).append(str(file.relative_to(folder)))
    return found


def _files(folder):
    # Unlike a glob, a walk passes over a folder that the engine removes meanwhile.
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _blocks(data):
    for header in _BLOCK.finditer(data):
        codec, size, content_size = struct.unpack("<BII", header[1])
        if 9 < size <= len(data) - header.start():
            with suppress(OSError, pa.ArrowException):
                block = data[header.start() + 9 : header.start() + size]
                yield pa.decompress(block, content_size, _CODECS[codec], asbytes=True)


def recordings(server):
    return list((server.folder / "data").rglob("*.ogg"))


def upload(server, room, says, audio=b"", **header):
    """LiveKit's multipart upload."""
    summary = json.dumps({"tags": ["agent_id:support", "goal:refund:It is refunded"]})
    items = [{"id": "one", "type": "message", "role": "user", "content": [says]}]
    parts = {
        "header": MetricsRecordingHeader(room_id=room, session_summary=summary, **header).SerializeToString(),
        "chat_history": json.dumps({"items": items}).encode(),
        **({"audio": audio} if audio else {}),
    }
    body = b"".join(
        b'--edge\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % (name.encode(), content)
        for name, content in parts.items()
    )
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert server.http("/observability/recordings/v0", body + b"--edge--\r\n", headers).status == 200
