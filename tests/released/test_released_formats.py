"""What a release stored opens whole, answers as it did, and costs nothing."""

import json
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.released.recording import QUESTIONS, calls
from tests.support.server import COMMAND
from tests.support.waiting import until

RELEASES = sorted((Path(__file__).parents[1] / "fixtures/released").iterdir())
# It dies just after each statement that holds these words, one start for each.
KILLED_AFTER = ["UPDATE verdicts", "DROP COLUMN IF EXISTS goal_verdicts", "VIEW monitor_calls"]
DYING = """
import os, signal, sys
from aftercall.cli import app
from aftercall.clickhouse.engine.database import Database

async def execute(self, name, sql, /, *, run=Database.execute, **values):
    await run(self, name, sql, **values)
    if sys.argv[1] in sql:
        os.kill(os.getpid(), signal.SIGKILL)

Database.execute = execute
app(["serve"])
"""

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def assert_unchanged(server, judge, release):
    recorded = json.loads((release / "answers.json").read_text())
    assert [*map(server.gql, QUESTIONS)] == recorded

    # A new piece has each call rebuilt, and its verdicts stay only if their digests are right.
    server.send(*(call | {"close_reason": "resent"} for call in calls()))
    resent = "{ sessions(first: 100) { nodes { closeReason } } }"
    until(lambda: sum(call["closeReason"] == "resent" for call in server.gql(resent)["nodes"]) == len([*calls()]))
    assert [*map(server.gql, QUESTIONS)] == recorded
    assert judge.requests == []


def test_a_store_opens_although_its_upgrade_is_killed_again_and_again(serve, judge, release):
    server = serve(judge=judge, start=False)
    with tarfile.open(release / "store.tar.xz") as archive:
        archive.extractall(server.folder, filter="data")
    for words in KILLED_AFTER:
        died = subprocess.run([sys.executable, "-c", DYING, words], env=server.env, timeout=120)
        assert died.returncode == -signal.SIGKILL

    assert_unchanged(server.start(), judge, release)


def test_a_backup_restores(serve, judge, release):
    server = serve(judge=judge, start=False)
    subprocess.run([COMMAND, "restore", release / "backup.tar.zst"], env=server.env, check=True)

    assert_unchanged(server.start(), judge, release)
