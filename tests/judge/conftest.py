import json
import subprocess

import pytest

from tests.support.server import COMMAND, clean_environment


@pytest.fixture
def judge_eval(tmp_path, judge):
    """Runs the command on `conversations`, in a scratch folder and against the scripted judge."""

    def run(conversations, *options, **settings):
        (tmp_path / "labels.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in conversations))
        environment = clean_environment() | judge.env | settings
        arguments = [COMMAND, "judge-eval", "labels.jsonl", *options]
        return subprocess.run(arguments, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run
