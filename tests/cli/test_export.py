import asyncio
import csv
import io
import re
from functools import partial

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Loopback
from hypothesis import given
from hypothesis import strategies as st

from aftercall.clickhouse.calls.export import PAGE_CALLS
from aftercall.http import export as route
from aftercall.http.export_formats import as_cell
from aftercall.schema.errors import Unavailable
from tests.cli.commands import exported, run
from tests.support.samples import PROTOBUF, report, span, traces
from tests.support.waiting import until

JANUARY = {"started_at": "2026-01-10T09:00:00Z", "ended_at": "2026-01-10T09:01:00Z"}
MARCH = {"started_at": "2026-03-10T09:00:00Z", "ended_at": "2026-03-10T09:01:00Z"}


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    server = serve_for_module(judge=module_judge, AFTERCALL_API_TOKEN="api", AFTERCALL_INGEST_TOKEN="ingest")
    server.send(
        report("met", "YES, café", account_id="acme", **JANUARY),
        report("=unmet()", "Hello\r\n=1+1", version="v2", **MARCH),
        report("other", agent="sales", goals=("sale",)),
        report("silent", agent="sales", messages=[]),
    )
    server.http("/v1/traces", traces(span("work", {"session.id": "open"})), PROTOBUF)
    for id in ("met", "=unmet()", "other"):
        server.await_session(id)
    server.await_session("open", "OPEN")
    return server


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", ["other", "silent", "met", "=unmet()"]),
        ("agent=support", ["met", "=unmet()"]),
        ("agent=support&agent=sales&version=v2", ["=unmet()"]),
        ("account=acme", ["met"]),
        ("since=2026-02-01&before=2026-04-01", ["=unmet()"]),
        ("before=2026-01-10T10:00:00%2B01:00", []),
        ("status=No-Transcript", ["silent"]),
        ("goal=refund&verdict=unmet", ["=unmet()"]),
        ("verdict=MET", ["met"]),
        ("search=CAF%C3%89", ["met"]),
        ("agent=nobody", []),
    ],
)
def test_filters(server, query, ids):
    assert [call["id"] for call in exported(server, query)] == ids


@pytest.mark.parametrize(
    "query", ["agnet=support", "agent=", "since=01/02/2026", "version=v1", "status=open", "format=xml", "verdict=yes"]
)
def test_a_bad_filter_is_named_and_exports_nothing(server, query):
    response = server.http(f"/api/export?{query}")
    assert response.status == 400
    assert response.json()["errors"][0]["message"].startswith(query.partition("=")[0])


def test_it_needs_the_api_token(server):
    assert [server.http("/api/export", None, {"Authorization": f"Bearer {t}"}).status for t in ("ingest", "x")] == [
        403,
        401,
    ]


def test_csv_has_a_row_a_call_and_no_formula(server, tmp_path):
    file = tmp_path / "calls.CSV"
    assert run(server, "export", file, "--agent", "support").stderr == "Exported 2 calls.\n"
    met, unmet = csv.DictReader(io.StringIO(file.read_bytes().decode("utf-8-sig"), newline=""))
    assert (met["met_goals"], met["duration_ms"], met["started_at"]) == ("refund", "60000", "2026-01-10T09:00:00.000Z")
    assert met["transcript"] == "user: YES, café REFmet;\nassistant: All right."
    assert (unmet["id"], unmet["what_went_wrong"]) == ("'=unmet()", "refund: Scripted failure.")
    assert unmet["transcript"].startswith("user: Hello\n'=1+1")


@given(st.text(alphabet='=+-@ \t\r\n;"\x00\xa0a', max_size=12))
def test_no_cell_starts_a_formula_however_it_is_split(text):
    for part in re.split("[;\t\r\n]", as_cell(text)):
        assert not part.lstrip().lstrip('"').startswith(tuple("=+-@"))


def test_a_cell_fits_a_spreadsheet_and_says_that_it_was_cut():
    cell = as_cell("a" + "😀" * 20_000)
    assert len(cell.encode("utf-16-le")) // 2 <= 32_767
    assert cell.endswith("has the rest]")


def test_a_name_that_promises_another_format_gets_a_warning(server, tmp_path):
    assert "will hold plain JSON Lines, not .xlsx" in run(server, "export", tmp_path / "calls.xlsx").stderr


def test_a_failed_export_leaves_the_earlier_file(server, tmp_path):
    file = tmp_path / "calls.jsonl"
    file.write_text("earlier")
    done = run(server, "export", file, "--since", "yesterday")
    assert (done.returncode, file.read_text(), [*tmp_path.iterdir()]) == (1, "earlier", [file])
    assert done.stderr.startswith("aftercall: since: 'yesterday' is not a date")


def test_a_store_that_fails_midway_fails_the_export(tmp_path, monkeypatch):
    async def no_monitors(context):
        return {}

    async def failing_pages(context, calls):
        yield []
        raise Unavailable("The store is down.")

    async def main():
        app = web.Application()
        app.router.add_get("/api/export", partial(route.respond, None))
        async with Loopback(app) as loopback:
            url = loopback.make_url("")
            return await asyncio.to_thread(run, None, "export", tmp_path / "calls.csv", "--url", url, env={})

    monkeypatch.setattr(route.monitors, "current", no_monitors)
    monkeypatch.setattr(route.sessions, "exported", failing_pages)
    done = asyncio.run(main())
    assert (done.returncode, "broke off" in done.stderr, [*tmp_path.iterdir()]) == (1, True, [])


def test_pages_hold_each_call_once_though_calls_share_a_time_or_have_moved(serve):
    server = serve()
    count = 2 * PAGE_CALLS + 100
    calls = [report(f"call-{n}", agent=f"agent-{n % 2}", goals=(), **JANUARY) for n in range(count)]
    server.send(*calls)
    until(lambda: server.gql("{ statusCounts { total } }")["total"] == count, 60)
    server.send(*(call | MARCH for call in calls[:50]))
    until(lambda: len(exported(server, "since=2026-03-01")) == 50, 60)

    lines = run(server, "export").stdout.splitlines()

    assert len(lines) == count
    assert {re.match('{"id":"(.*?)"', line)[1] for line in lines} == {call["id"] for call in calls}
