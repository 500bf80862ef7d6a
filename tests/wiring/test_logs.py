"""An error is logged with where it happened, and without its message, which can quote a caller."""

import json
import subprocess
import sys

PROGRAM = """
import asyncio, sys
from aftercall.analyzer.loops import isolate_failures
from aftercall.wiring import logs

def look_up(said):
    return {}[said]

async def store(items):
    try:
        look_up(sys.argv[2])
    except KeyError as error:
        raise ExceptionGroup(sys.argv[2], [ValueError(sys.argv[2])]) from error

async def forgotten():
    look_up(sys.argv[2])

async def main():
    await isolate_failures("Storing", [1], store)
    asyncio.create_task(forgotten())
    await asyncio.sleep(0.01)

logs.configure(sys.argv[1])
asyncio.run(main())
"""


def log_at(level):
    command = [sys.executable, "-c", PROGRAM, level, "my card is 4242"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_frames_are_logged_without_messages():
    log = log_at("info")

    handled, unhandled = (json.loads(line)["exception"] for line in log.splitlines())
    assert "card" not in log
    assert all(part in handled for part in ("aftercall/analyzer/loops.py:", "in store", "caused by ValueError"))
    assert all(part in unhandled for part in ("KeyError", "in forgotten", "in look_up"))


def test_debug_adds_the_messages():
    assert "KeyError: 'my card is 4242'" in log_at("debug")
