"""Every request in these pages runs as it is written."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.api import add_experiment, add_monitor, await_assembly, mutate, version_ids
from tests.support.samples import report

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"^```(sh|graphql)\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def curl(server, command):
    """Sends the same request, since curl may not be installed."""
    _curl, _flag, url, *posted = shlex.split(command)
    response = server.http(url.removeprefix("http://127.0.0.1:4318"), json.loads(posted[1]) if posted else None)
    assert response.status == 200, command
    return response.json()


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    server = serve_for_module(judge=module_judge)
    curl(server, examples("ingest.md")[0][1])
    server.send(report("older", version="v1"))
    await_assembly(server)
    return server


@pytest.fixture(scope="module")
def variables(server):
    monitor = add_monitor(server, "support")
    return version_ids(server, "support") | {
        "monitor": monitor,
        "experiment": add_experiment(server, "support", monitorIds=[monitor], goalNames=["refund"]),
        "run": mutate(server, "monitorEvaluateMissing", "run { id }", id=monitor)["id"],
    }


GUIDES = ["ingest", "goals", "api", "monitors", "experiments"]
REFERENCES = ["judging", "monitors", "experiments", "production"]


@pytest.mark.parametrize("page", [f"{name}.md" for name in GUIDES] + [f"reference/{name}.md" for name in REFERENCES])
def test_the_examples_run(server, variables, page):
    assert examples(page)
    for language, text in examples(page):
        if language == "sh":
            assert not {"errors", "partialSuccess"} & curl(server, text).keys(), text
            continue
        answer = server.http("/graphql", {"query": text, "variables": variables}).json()
        assert "errors" not in answer, text
        for value in answer["data"].values():
            # A mistake is allowed only where the page shows it.
            for mistake in value.get("userErrors", ()):
                assert json.dumps(mistake) in (DOCS / page).read_text(), text
