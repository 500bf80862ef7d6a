"""Runs `aftercall import` and `aftercall export` as a user would."""

import json

from tests.support.forking import run_command
from tests.support.server import clean_environment


def run(server, *arguments, stdin=b"", env=None):
    """The server is found through its own settings, unless `env` is given."""
    env = server.env if env is None else clean_environment() | env
    done = run_command(arguments, env, input=stdin)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def write_lines(path, *reports):
    path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in reports))
    return path


def exported(server, query=""):
    response = server.http(f"/api/export?{query}")
    assert response.status == 200, response.body
    return [json.loads(line) for line in response.body.splitlines()]
