import asyncio
import os
import random
import resource
import shutil
import subprocess
import time
from contextlib import suppress
from io import BytesIO

import pytest

from aftercall.clickhouse.engine.disk import Disk, DiskFull
from aftercall.recordings import Recordings
from aftercall.schema.errors import Unavailable
from aftercall.schema.settings import Settings
from tests.engine.support import erase, metric, noise, transcripts
from tests.privacy.support import upload
from tests.support.samples import report
from tests.support.waiting import until

MIB = 1 << 20


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with (disk / "other").open("ab", buffering=0) as other, suppress(OSError):
        while True:
            other.write(bytes(MIB))


def is_accepted(server, room, audio):
    try:
        upload(server, room, "Hello", audio)
    except (AssertionError, OSError):
        return False
    return True


def warning(server):
    health = server.http("/health")
    assert health.status == 200
    return health.json().get("message", "")


def test_a_disk_that_takes_no_more_gives_retryable_errors_and_no_damage(serve, judge):
    """A limit on the size of files fails writes part-way, as a full disk does. It stops the log too."""
    server = serve(judge=judge)
    server.send(report("before", "YES"))
    server.await_session("before")
    large = report("during", noise(random.Random(1), 200_000))
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100, unlimited[1]))

    refused = server.http("/v1/sessions", large)

    assert refused.status == 503
    assert "Retry-After" in refused.headers
    assert server.session("before")["status"] == "JUDGED"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    until(lambda: server.http("/v1/sessions", large).status == 200)
    server.await_summary(sessionsTotal=2, metTotal=1)
    server.kill()
    assert server.start().summary()["sessionsTotal"] == 2
    assert not list((server.folder / "data").glob("clickhouse/store/*/*/detached/*"))


@pytest.mark.system
def test_recordings_stop_short_of_the_reserve_after_a_warning(serve, small_disk):
    server = serve(AFTERCALL_DATA_DIR=small_disk / "data")
    assert server.http("/health").json() == {"status": "ok"}
    audio, warnings = os.urandom(4 * MIB), []

    while is_accepted(server, f"room-{len(warnings)}", audio):
        warnings.append(warning(server))

    assert "nearly full" in warnings[-1]
    assert "nearly full" in server.gql("{ storageWarnings }")[0]
    assert not any(is_accepted(server, f"late-{number}", audio) for number in range(3))
    assert len([file for file in (small_disk / "data/recordings").rglob("*") if file.is_file()]) == len(warnings)
    assert shutil.disk_usage(small_disk).free >= 60 * MIB
    server.send(report("words-still-fit"))


@pytest.mark.system
def test_a_store_on_a_disk_that_something_else_filled_starts_answers_erases_and_expires(serve, small_disk):
    server = serve(AFTERCALL_DATA_DIR=small_disk / "data")
    server.send(report("kept"), report("erased"), report("old", started_ago=40 * 86_400))
    upload(server, "room", "Hello", b"OggS")
    until(lambda: len(transcripts(server)) == 4)
    fill(small_disk)

    assert server.http("/v1/sessions", report("refused")).status == 503
    assert "disk is full" in warning(server)
    until(lambda: metric(server, "aftercall_disk_room_bytes") == 0)
    assert erase(server, "erased")

    # This time the room that was kept back is gone too.
    server.kill()
    fill(small_disk)
    assert transcripts(server.start()).keys() == {"kept", "old", "room"}

    server.kill()
    os.truncate(small_disk / "other", (small_disk / "other").stat().st_size - 4 * MIB)
    (recording,) = small_disk.rglob("*.ogg")
    os.utime(recording, (time.time() - 40 * 86_400,) * 2)
    server.env["AFTERCALL_CALL_RETENTION_DAYS"] = "30"
    server.start()
    until(lambda: transcripts(server).keys() == {"kept", "room"} and not recording.exists(), 60)

    (small_disk / "other").unlink()
    until(lambda: server.http("/v1/sessions", report("new")).status == 200)
    until(lambda: "new" in transcripts(server))
    assert "full" not in warning(server)


def test_the_reserve_has_room_to_rewrite_the_largest_part(tmp_path, monkeypatch):
    disk = Disk(tmp_path)
    disk.restore_ballast()
    monkeypatch.setattr(disk, "free_bytes", lambda: 1000 * MIB)
    disk.require(MIB, "otel_traces")

    disk.largest_part_bytes = 890 * MIB

    with pytest.raises(DiskFull):
        disk.require(MIB, "otel_traces")
    disk.require(MIB, "sessions")
    disk.require_to_rewrite(890 * MIB, replaced_bytes=0)
    with pytest.raises(DiskFull):
        disk.require_to_rewrite(1000 * MIB, replaced_bytes=0)


def test_a_refused_upload_keeps_no_audio_unless_an_earlier_try_was_acknowledged(tmp_path):
    recordings = Recordings(Settings(data_dir=tmp_path))

    async def try_upload(room, *, refused):
        with suppress(Unavailable):
            async with recordings.saving(room, 0, BytesIO(b"OggS")):
                await asyncio.sleep(0.01)
                if refused:
                    raise Unavailable

    async def kept():
        await try_upload("refused", refused=True)
        await try_upload("resent", refused=False)
        await try_upload("resent", refused=True)
        await asyncio.gather(try_upload("raced", refused=True), try_upload("raced", refused=False))
        return [room for room in ("refused", "resent", "raced") if await recordings.read(room)]

    assert asyncio.run(kept()) == ["resent", "raced"]
