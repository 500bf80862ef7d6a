import json

import pytest

from tests.support.forking import run_command
from tests.support.server import clean_environment


@pytest.fixture
def judge_eval(tmp_path, judge):
    """Runs the command on `conversations`, in a scratch folder and against the scripted judge."""

    def run(conversations, *options, **settings):
        (tmp_path / "labels.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in conversations))
        environment = clean_environment() | judge.env | settings
        done = run_command(["judge-eval", "labels.jsonl", *options], environment, tmp_path)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    return run
