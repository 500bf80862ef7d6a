"""The Compose stack that is running with the .env file at TEST_COMPOSE_ENV_FILE. It is left with one more call."""

import json
import os
import re
import urllib.request
from base64 import b64encode
from pathlib import Path
from urllib.error import HTTPError

import pytest

from tests.operations.grafana import DASHBOARDS, QUERIES
from tests.support.api import unique
from tests.support.samples import report
from tests.support.waiting import until

ENV = dict(re.findall(r"^(\w+)=(.+)$", Path(os.environ["TEST_COMPOSE_ENV_FILE"]).read_text(), re.MULTILINE))
AGENT = unique("smoke")
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(port, path, authorization, body):
    headers = {"Authorization": authorization, "Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode(), headers)
    try:
        with _OPENER.open(request, timeout=60) as response:
            return json.load(response)
    except HTTPError as error:
        raise AssertionError(f"{path} answered {error.code}: {error.read().decode()}") from None


def aftercall(path, token, body):
    return ask(ENV.get("HTTP_PORT") or 4318, path, f"Bearer {ENV[token]}", body)


def grafana(path, body=None):
    password = b64encode(f"admin:{ENV['GRAFANA_ADMIN_PASSWORD']}".encode()).decode()
    return ask(ENV.get("GRAFANA_PORT") or 3000, path, f"Basic {password}", body)


def through_grafana(sql):
    """The result's columns. The plugin expands its own macros."""
    query = {"refId": "A", "datasource": {"uid": "aftercall"}, "editorType": "sql", "format": 1, "rawSql": sql}
    body = {"from": "now-1h", "to": "now", "queries": [query | {"intervalMs": 60_000}]}
    result = grafana("/api/ds/query", body)["results"]["A"]
    assert "error" not in result
    return [column for frame in result.get("frames", ()) for column in frame["data"]["values"]]


@pytest.fixture(scope="module", autouse=True)
def call():
    """It has no goals, so it costs nothing even if the stack has a judge."""
    aftercall("/v1/sessions", "AFTERCALL_INGEST_TOKEN", report(AGENT, agent=AGENT, goals=()))
    query = {"query": "query($id: ID!) { session(id: $id) { turnCount } }", "variables": {"id": AGENT}}
    return until(lambda: aftercall("/graphql", "AFTERCALL_API_TOKEN", query)["data"]["session"], 120)


def test_a_worker_assembles_a_call_and_grafana_sees_it(call):
    assert call == {"turnCount": 2}
    assert through_grafana(f"SELECT session_id FROM calls WHERE agent_id = '{AGENT}'") == [[AGENT]]


def test_the_data_source_and_every_dashboard_are_provisioned():
    assert grafana("/api/datasources/uid/aftercall/health")["status"] == "OK"
    assert {found["uid"] for found in grafana("/api/search")} >= {each["uid"] for each in DASHBOARDS.values()}


@pytest.mark.parametrize("panel", sorted(QUERIES), ids=": ".join)
def test_grafana_runs_a_panels_query(panel):
    """A browser would fill in the variables."""
    sql = QUERIES[panel].replace("${slice:singlequote}", "'all'")

    through_grafana(re.sub(r"\$\{\w+:singlequote\}", f"'{AGENT.encode().hex()}'", sql))
