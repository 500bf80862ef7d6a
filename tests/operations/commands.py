"""`aftercall backup` and `aftercall restore`, run as a user runs them."""

import subprocess

from tests.support.server import COMMAND


def aftercall(server, *arguments, **options):
    """In the environment of that server, which need not be running."""
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=server.env, cwd=server.folder, capture_output=True, timeout=120, **options)


def succeeds(server, *arguments, **options):
    done = aftercall(server, *arguments, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done


def refusal(server, *arguments, **options):
    """The one line that it fails with."""
    done = aftercall(server, *arguments, **options)
    assert done.returncode == 1
    (line,) = done.stderr.decode().splitlines()
    return line
