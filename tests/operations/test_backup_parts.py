"""The backup's file format, and the gate that holds writes for its snapshot."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.backup_file import Entry, Manifest, Verifier, pack, unpack
from aftercall.clickhouse.engine.write_gate import WriteGate
from aftercall.schema.errors import Rejected, Unavailable

MANIFEST = Manifest(release="1.0", taken_at=datetime(2027, 1, 2, tzinfo=UTC), migrations=["0001_first"])
CONTENTS = st.lists(st.binary(max_size=1500), max_size=4)


def packed(contents):
    entries = (Entry.of(f"tables/t/{number}", data, MANIFEST.taken_at) for number, data in enumerate(contents))
    return b"".join(pack(MANIFEST, entries))


def unpacked(data):
    with unpack(io.BytesIO(data)) as (manifest, entries):
        return manifest, [entry.content.read() for entry in entries]


def verify(data, step):
    verifier = Verifier()
    for start in range(0, len(data), step):
        verifier.feed(data[start : start + step])
    verifier.finish()


@given(CONTENTS, st.integers(1, 2000))
def test_what_is_packed_is_unpacked(contents, step):
    verify(packed(contents), step)
    assert unpacked(packed(contents)) == (MANIFEST, contents)


@given(CONTENTS, st.data())
def test_a_file_cut_anywhere_is_refused(contents, data):
    whole = packed(contents)
    cut = whole[: data.draw(st.integers(0, len(whole) - 1))]

    with pytest.raises(Rejected):
        unpacked(cut)
    with pytest.raises(Rejected):
        verify(cut, 100)


@given(CONTENTS, st.data())
def test_a_changed_byte_never_changes_the_content(contents, data):
    changed = bytearray(packed(contents))
    changed[data.draw(st.integers(0, len(changed) - 1))] ^= data.draw(st.integers(1, 255))

    try:
        found = unpacked(bytes(changed))
    except Rejected:
        return
    assert found == (MANIFEST, contents)


def test_no_write_runs_while_the_gate_is_held():
    gate, stop, steps = WriteGate(patience_seconds=30), threading.Event(), []

    def write():
        while not stop.is_set():
            with gate.entered():
                steps.append(1)
                stop.wait(0.001)
                steps.append(-1)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(4)]
        seen = []
        for _ in range(30):
            stop.wait(0.003)
            with gate.held(), gate.entered():
                before = len(steps)
                stop.wait(0.003)
                seen.append((sum(steps), len(steps) - before))
        stop.set()

    assert [writer.result() for writer in writers] == [None] * 4
    assert steps
    assert seen == [(0, 0)] * 30


def test_a_long_write_fails_the_backup_and_not_other_writes():
    gate = WriteGate(patience_seconds=0.01)

    def hold():
        with gate.held():
            pass

    with ThreadPoolExecutor() as pool, gate.entered():
        with pytest.raises(Unavailable, match="long write"):
            pool.submit(hold).result()
        with gate.entered():
            pass
