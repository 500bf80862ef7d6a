"""Runs a program in a copy of a process that has already imported aftercall.

Imports take two seconds of each start, and the tests start hundreds of programs. A copy is still a process of its own,
with its own environment, ports and store, and it can be signalled and killed.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("aftercall"))
SETTINGS = ("AFTERCALL_", "OPENAI_", "LIVEKIT_", "JUDGE_", "GOAL_")
"""How the names of the product's variables start."""

_TIMEOUT_SECONDS = 120
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded", __name__])


class Forked:
    """Runs `main(*arguments)`, and has as much of `subprocess.Popen` as the tests use."""

    def __init__(self, main, arguments, *, stdout, stderr, stdin=None, env=None, cwd="."):
        self.args = arguments
        # Only as a connection can an open file be handed to the copy.
        streams = {n: Connection(os.dup(file.fileno())) for n, file in enumerate([stdin, stdout, stderr]) if file}
        self._process = _FORKS.Process(target=_enter, args=(main, arguments, dict(env or os.environ), cwd, streams))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill
        for stream in streams.values():
            stream.close()

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


def run(main, *arguments, input=b"", **options):
    """As `subprocess.run`, with the output captured as bytes."""
    (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = _pipe(), _pipe(), _pipe()
    with stdin, stdout, stderr:
        process = Forked(main, arguments, stdin=stdin, stdout=stdout, stderr=stderr, **options)
    with from_stdout, from_stderr, ThreadPoolExecutor(3) as pool:
        pool.submit(_feed, to_stdin, input)
        outputs = pool.submit(from_stdout.read), pool.submit(from_stderr.read)
        try:
            code = process.wait(_TIMEOUT_SECONDS)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, code, *(output.result() for output in outputs))


def output_of(main, *arguments):
    """It must succeed."""
    done = run(main, *arguments)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def run_command(arguments, env, cwd=".", input=b""):
    """Runs `aftercall`, as `run` does."""
    arguments, options = [*map(str, arguments)], {"env": env, "cwd": cwd, "input": input}
    if can_fork(env):
        return run(aftercall, *arguments, **options)
    return subprocess.run([COMMAND, *arguments], capture_output=True, timeout=_TIMEOUT_SECONDS, **options)


def can_fork(env):
    """Any other variable may be read as Python or a library loads, which is too early for a copy."""
    changed = (name for name, value in env.items() if os.environ.get(name) != value)
    return all(name.startswith((*SETTINGS, "PYTEST_", "TMPDIR")) for name in changed)


def aftercall(*arguments):
    """What the installed command does."""
    from aftercall.cli import app

    app(arguments, prog_name="aftercall")


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _feed(pipe, input):
    with suppress(BrokenPipeError), pipe:
        pipe.write(input)


def _enter(main, arguments, env, cwd, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, stream in streams.items():
        os.dup2(stream.fileno(), number)
    # Python's own objects remember what kind of file they were opened on.
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    main(*arguments)
