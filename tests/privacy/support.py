import json
import subprocess
import sys

from livekit.protocol.metrics import MetricsRecordingHeader

EVERY_ROW = """
import chdb, sys
store = chdb.connect(sys.argv[1])
tables = "SELECT name FROM system.tables WHERE database = 'aftercall' AND engine LIKE '%MergeTree'"
for table in store.query(tables, "TSV").data().split():
    rows = store.query(f"SELECT * FROM aftercall.{table} SETTINGS apply_deleted_mask = 0", "TSV").bytes()
    print(table, rows.decode(errors="replace"))
"""


def everything_on_disk(server):
    """Stops the server, and gives every row in its files, even those that a delete only hid."""
    assert server.stop() == 0
    command = [sys.executable, "-c", EVERY_ROW, server.folder / "data/clickhouse"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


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
