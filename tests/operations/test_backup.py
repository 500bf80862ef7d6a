"""Backing up a running server, and restoring to either back end."""

import io
import itertools
import json
import os
import random
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from livekit.protocol.metrics import MetricsRecordingHeader

from aftercall import backup_file
from aftercall.backup_file import Entry
from tests.operations.commands import refusal, succeeds
from tests.support.api import add_experiment, add_monitor, await_assembly, await_empty_queue, look_up, mutate
from tests.support.clickhouse import query
from tests.support.samples import PROTOBUF, report, span, traces
from tests.support.server import COMMAND, Server
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WIRE = Path(__file__).parent.parent / "fixtures/wire"
TOKENS = {"AFTERCALL_API_TOKEN": "api-token", "AFTERCALL_INGEST_TOKEN": "ingest-token"}
AUDIO = random.Random(1).randbytes(12 << 20)  # more than the sockets between two processes hold
AUDIO_SAVED_AT = 1_700_000_000
ARM = "{ eligible judged value }"
ANSWERS = [
    "{ statusCounts { total open pending judged failed noTranscript nothingToJudge } }",
    "{ agents { nodes { id sessionCount goalSummary { metTotal unmetTotal } promptVersions { nodes { id } } } } }",
    "{ monitors { nodes { id name revision summary { sessionCount judgedCount affectedCount } } } }",
    f"{{ experiments {{ nodes {{ id name results {{ name verdict pValue armA {ARM} armB {ARM} }} }} }} }}",
    "{ alerts { id name } }",
    "{ analyzer { spentToday { requests inputTokens } } }",
]


def upload(server, room, *, says="Hello", audio=None, redacted=False):
    header = MetricsRecordingHeader(room_id=room, redaction_enabled=redacted)
    history = {"items": [{"id": "1", "type": "message", "role": "user", "content": [says]}]}
    parts = {"header": header.SerializeToString(), "chat_history": json.dumps(history).encode(), "audio": audio}
    body = b"".join(
        b'--cut\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % (name.encode(), data)
        for name, data in parts.items()
        if data
    )
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    assert server.http("/observability/recordings/v0", body + b"--cut--\r\n", headers).status == 200


def said(server, id):
    return until(lambda: server.session(id).get("transcript"))[0]["text"]


def answers(server):
    calls = server.gql("{ sessions(first: 100) { nodes { id spans { nodes { name } } } } }")["nodes"]
    return [*map(server.gql, ANSWERS), calls, *(server.session(call["id"]) for call in calls)]


def data_dir(server):
    return Path(server.env["AFTERCALL_DATA_DIR"])


def has_snapshot(server):
    return any((data_dir(server) / "clickhouse/metadata").glob("aftercall_snapshot*"))


def rewritten(file, *, keep=lambda entry: True, more=(), **changes):
    """A backup with its manifest or its entries changed, and a right checksum."""
    with file.open("rb") as source, backup_file.unpack(source) as (manifest, entries):
        return b"".join(
            backup_file.pack(manifest.model_copy(update=changes), itertools.chain(filter(keep, entries), more))
        )


def stalled_download(server):
    reader = socket.create_connection(("127.0.0.1", int(server.env["AFTERCALL_HTTP_PORT"])))
    reader.sendall(b"POST /api/backup HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer api-token\r\n\r\n")
    assert reader.recv(12) == b"HTTP/1.1 200"
    return reader


@dataclass
class Original:
    server: Server
    file: Path
    answers: list


@pytest.fixture(scope="module")
def original(serve_for_module, module_judge):
    server = serve_for_module(judge=module_judge, AFTERCALL_IDLE_SECONDS=1, **TOKENS)
    monitor = add_monitor(server, "support")
    calls = [
        report(f"c{i}", "YES" if i % 3 else "No", version=f"v{i % 2 + 1}", started_ago=60 + i * 86_400)
        for i in range(45)
    ]
    server.send(*calls, report("erased", "zebra-crossing"))
    server.replay(WIRE / "langfuse")
    server.replay(WIRE / "otel-genai-events")
    upload(server, "recorded", audio=AUDIO)
    upload(server, "masked", says="Write to pat@example.com", redacted=True)
    until(lambda: server.gql("{ statusCounts { total open pending } }") == {"total": 50, "open": 0, "pending": 0})
    await_empty_queue(server)
    add_experiment(server, "support", monitorIds=[monitor], goalNames=["refund"])
    alert = {"name": "Low", "agentId": "none", "below": 0.5, "windowMinutes": 60, "minCalls": 99}
    mutate(server, "alertCreate", input=alert | {"webhookUrl": module_judge.url})
    mutate(server, "sessionErase", id="erased")
    (recording,) = data_dir(server).glob("recordings/*/*/*.ogg")
    os.utime(recording, (AUDIO_SAVED_AT, AUDIO_SAVED_AT))
    done = succeeds(server, "backup", "backup.tar.zst")
    assert b"with 1 recording." in done.stderr
    return Original(server, server.folder / "backup.tar.zst", answers(server))


def test_a_backup_restores_to_the_same_answers(original, serve, judge, either_store):
    restored = serve(judge=judge, start=False, **either_store)

    succeeds(restored, "restore", original.file)
    restored.start()

    assert answers(restored) == original.answers
    assert restored.http(look_up(restored, "session", "recorded", "recordingUrl")["recordingUrl"]).body == AUDIO
    assert [file.stat().st_mtime for file in data_dir(restored).glob("recordings/*/*/*")] == [AUDIO_SAVED_AT]
    assert data_dir(restored).stat().st_mode & 0o077 == 0

    upload(restored, "masked-later", says="Write to pat@example.com", redacted=True)
    assert said(restored, "masked-later") == said(restored, "masked") != "Write to pat@example.com"

    restored.send(report("erased"), report("new"))
    restored.await_session("new")
    assert restored.session("erased") == {}
    assert judge.calls == ["new"]


def test_the_file_is_private_and_holds_no_erased_words(original):
    with original.file.open("rb") as file, backup_file.unpack(file) as (_, entries):
        content = b"".join(entry.content.read() for entry in entries)

    assert b"REFc7;" in content
    assert b"zebra-crossing" not in content
    assert original.file.stat().st_mode & 0o077 == 0
    assert not has_snapshot(original.server)


def test_a_backup_under_load_holds_every_call_acknowledged_before_it(serve, judge):
    server = serve(judge=judge, AFTERCALL_IDLE_SECONDS=2)
    reported, traced, stop = [], [], threading.Event()

    def send(sender):
        for number in itertools.takewhile(lambda _: not stop.wait(0.05), itertools.count()):
            id = f"s{sender}-{number}"
            server.send(report(id, "YES"))
            reported.append(id)
            named = span("turn", {"session.id": f"traced-{id}"}, trace=id)
            assert server.http("/v1/traces", traces(named), PROTOBUF).status == 200
            traced.append(f"traced-{id}")

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, sender) for sender in range(3)]
        try:
            # By then calls are at every stage: marked, open, queued, with the judge and judged.
            until(lambda: len(judge.calls) > 60, 60)
            acknowledged = {"JUDGED": set(reported), "NO_TRANSCRIPT": set(traced)}
            succeeds(server, "backup", "backup.tar.zst")
        finally:
            stop.set()
        for sender in senders:
            sender.result()
    server.kill()

    restored = serve(judge=judge, start=False, AFTERCALL_IDLE_SECONDS=1)
    succeeds(restored, "restore", server.folder / "backup.tar.zst")
    restored.start()
    await_assembly(restored)
    until(lambda: restored.gql("{ statusCounts { open pending } }") == {"open": 0, "pending": 0}, 60)

    for status, ids in acknowledged.items():
        exported = restored.http(f"/api/export?status={status}").body.splitlines()
        found = [json.loads(line)["id"] for line in exported]
        assert len(found) == len(set(found))
        assert ids <= set(found)


def test_a_backup_can_be_piped(original, serve):
    piped = succeeds(original.server, "backup", "-").stdout
    restored = serve(start=False)

    succeeds(restored, "restore", "-", input=piped)

    assert restored.start().session("c7") == original.server.session("c7")


def test_a_backup_needs_the_api_token(original):
    server = original.server

    assert server.http("/api/backup", b"", {"Authorization": ""}).status == 401
    assert "may only send data" in refusal(server, "backup", "refused.tar.zst", "--token", "ingest-token")
    assert not list(server.folder.glob("*refused*"))


def test_a_client_cannot_name_a_path_on_the_server(original, tmp_path):
    target = tmp_path / "named"

    response = original.server.http(f"/api/backup?path={target}&file={target}", {"path": str(target)})

    assert (response.status, response.headers["Content-Type"]) == (200, backup_file.CONTENT_TYPE)
    assert not target.exists()


def test_one_backup_runs_at_a_time_and_a_reader_that_leaves_frees_it(original):
    server = original.server

    with stalled_download(server):
        assert has_snapshot(server)
        assert "Another backup is running" in refusal(server, "backup", "second.tar.zst")

    until(lambda: not has_snapshot(server))
    until(lambda: server.http("/api/backup", b"").status == 200)


def test_a_crash_during_a_backup_leaves_no_snapshot(serve):
    server = serve(**TOKENS)
    upload(server, "recorded", audio=AUDIO)

    with stalled_download(server):
        server.send(report("meanwhile"))
        server.kill()

    assert has_snapshot(server)
    server.start().await_session("meanwhile", "PENDING")
    assert not has_snapshot(server)


def test_a_download_that_is_cut_short_keeps_the_earlier_file(original, tmp_path):
    class Cutting(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.send_header("Content-Type", backup_file.CONTENT_TYPE)
            self.end_headers()
            self.wfile.write(original.file.read_bytes()[:-1])

    file = tmp_path / "nightly.tar.zst"
    file.write_text("earlier")
    with HTTPServer(("127.0.0.1", 0), Cutting) as proxy:
        threading.Thread(target=proxy.handle_request).start()
        line = refusal(original.server, "backup", file, "--url", f"http://127.0.0.1:{proxy.server_port}")

    assert "cut short" in line
    assert [found.read_text() for found in tmp_path.iterdir()] == ["earlier"]


def test_a_clickhouse_server_is_left_to_its_own_backups_and_is_not_overwritten(original, serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(report("kept"))

    assert "ClickHouse's own BACKUP" in refusal(server, "backup", "backup.tar.zst")
    assert "is not empty" in refusal(server, "restore", original.file)
    server.await_session("kept", "PENDING")


def test_restore_refuses_a_folder_that_is_in_use_or_not_empty(original, serve):
    other = serve(start=False)
    data_dir(other).mkdir()
    (data_dir(other) / "notes.txt").write_text("mine")

    assert "locked by another aftercall" in refusal(original.server, "restore", original.file)
    assert "is not empty" in refusal(other, "restore", original.file)
    assert [file.name for file in data_dir(other).iterdir()] == ["notes.txt"]
    assert answers(original.server) == original.answers


@pytest.mark.parametrize("newer", [{"migrations": ["9999_future"]}, {"format": backup_file.FORMAT + 1}])
def test_restore_refuses_a_backup_from_a_newer_release(original, serve, newer):
    target = serve(start=False)

    line = refusal(target, "restore", "-", input=rewritten(original.file, release="9.0.0", **newer))

    assert "newer aftercall (9.0.0)" in line
    assert not data_dir(target).exists()


def test_a_backup_from_an_older_release_is_migrated(original, serve, clickhouse_url):
    first = ["0001_telemetry", "0002_sessions"]
    older = rewritten(original.file, keep=lambda entry: entry.name.startswith("tables/session"), migrations=first)

    succeeds(serve(start=False, AFTERCALL_CLICKHOUSE_URL=clickhouse_url), "restore", "-", input=older)

    assert query(clickhouse_url, "SELECT count(), (SELECT count() FROM masking_keys) FROM calls") == "49\t1"


@pytest.mark.parametrize("content", [b"", b'{"id": "call-1"}\n'])
def test_restore_refuses_another_kind_of_file(serve, content):
    assert "not an aftercall backup" in refusal(serve(start=False), "restore", "-", input=content)


def test_a_failed_restore_leaves_the_store_empty(original, serve, either_store):
    target = serve(start=False, **either_store)
    damaged = bytearray(original.file.read_bytes())
    damaged[-100_000] ^= 1  # within the audio, where only the checksum can tell

    assert "damaged or cut short" in refusal(target, "restore", "-", input=bytes(damaged))
    succeeds(target, "restore", original.file)


@pytest.mark.parametrize("name", ["recordings/../../outside.ogg", "tables/migrations/000000.native"])
def test_an_entry_cannot_choose_where_it_goes(original, serve, name):
    target = serve(start=False)
    stray = Entry(name, 1, 0, io.BytesIO(b"x"))

    line = refusal(target, "restore", "-", input=rewritten(original.file, keep=lambda entry: False, more=[stray]))

    assert "neither a table nor a recording" in line
    assert [file.name for file in target.folder.rglob("*")] == ["data"]


def test_a_store_that_is_half_restored_does_not_start(original, serve):
    target = serve(start=False)
    with subprocess.Popen([COMMAND, "restore", "-"], env=target.env, stdin=subprocess.PIPE) as restoring:
        restoring.stdin.write(original.file.read_bytes()[:-100_000])
        restoring.kill()

    assert target.spawn().process.wait(60) == 1
    assert "has not finished" in target.log()
