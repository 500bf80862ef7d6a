"""Runs the `aftercall` command in a copy of a process that has already imported it.

Imports take two seconds of each start, and the tests start hundreds. A copy is still a process of its own, with its own
environment, ports and store, and it can be signalled and killed.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("aftercall"))
SETTINGS = ("AFTERCALL_", "OPENAI_", "LIVEKIT_", "JUDGE_", "GOAL_")
"""How the names of the product's variables start."""

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded", __name__])


def can_fork(env):
    """Any other variable may be read as Python or a library loads, which is too early for a copy."""
    changed = (name for name, value in env.items() if os.environ.get(name) != value)
    return all(name.startswith((*SETTINGS, "PYTEST_")) for name in changed)


class Forked:
    """As much of `subprocess.Popen` as the tests use. The streams are paths."""

    def __init__(self, arguments, env, cwd, stdout, stderr, stdin=os.devnull):
        self.args = [COMMAND, *map(str, arguments)]
        self._process = _FORKS.Process(target=_command, args=(self.args, env, cwd, stdin, stdout, stderr))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


def run_command(arguments, env, cwd=None, input=b""):
    """As `subprocess.run`, with the output captured as bytes."""
    if input or not can_fork(env):  # What a user pipes in must come through a real pipe.
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=env, cwd=cwd, input=input, capture_output=True, timeout=120)
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        process = Forked(arguments, env, cwd or Path.cwd(), stdout.name, stderr.name)
        try:
            return subprocess.CompletedProcess(process.args, process.wait(120), stdout.read(), stderr.read())
        finally:
            process.kill()


def call(function, *arguments):
    """Runs a function of a module in a copy, and waits for it."""
    process = _FORKS.Process(target=function, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0


def _command(arguments, env, cwd, stdin, stdout, stderr):
    from aftercall.cli import app

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(stdin, os.O_RDONLY), 0)
    for number, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    sys.argv = arguments
    app(arguments[1:], prog_name="aftercall")
