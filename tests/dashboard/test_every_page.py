"""Every page of the demo draws, on a desk and on a phone."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, rows
from tests.support.waiting import until

LOOKS = {
    "light desk": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 360, "height": 740}},
}
# Follows a link inside the page, which is quicker than loading it again.
GO = "path => { history.pushState(null, '', path); dispatchEvent(new PopStateEvent('popstate')); }"


@pytest.fixture(scope="module")
def demo(serve_for_module):
    server = serve_for_module("demo")
    until(lambda: "_WINS" in json.dumps(server.gql("{ experiments { nodes { results { verdict } } } }")), 120)
    return server


def paths(demo):
    agent = demo.gql("{ agents { nodes { id goalNames sessions(first: 1) { nodes { id } } } } }")["nodes"][-1]
    home, goal, call = f"/agents/{agent['id']}", agent["goalNames"][0], agent["sessions"]["nodes"][0]["id"]
    yield from ("/", "/connect", "/calls", "/outcomes", "/judging", "/review", f"/review{home}/{goal}")
    yield from (home, f"{home}/calls", f"{home}/metrics", f"{home}/versions", f"{home}/goals", f"{home}/goals/{goal}")
    yield from (f"/calls?call={call}&view={view}" for view in ("transcript", "spans", "details"))
    for section in ("monitors", "experiments"):
        ids = [node["id"] for node in demo.gql(f"{{ {section} {{ nodes {{ id }} }} }}")["nodes"]]
        yield from (f"/{section}{rest}" for rest in ("", "/new", f"/{ids[0]}/edit", *(f"/{id}" for id in ids)))
    yield from ("/digests", "/digests/new")
    yield from ("/alerts", "/alerts/new", *(f"/alerts/{alert['id']}" for alert in demo.gql("{ alerts { id } }")))


@pytest.mark.parametrize("look", LOOKS)
def test_every_page_draws_with_no_error_and_fits_the_screen(visit, demo, look):
    page = visit(demo, **LOOKS[look])
    await_loaded(page)

    for path in paths(demo):
        page.evaluate(GO, path)
        await_loaded(page)
        assert page.get_by_role("alert").all_inner_texts() == [], path
        assert page.locator("h1").inner_text() != "Not found", path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert not {"undefined", "NaN", "[object"} & set(page.locator("body").inner_text().split()), path


def test_a_link_to_what_is_gone_says_so(visit, demo):
    page = visit(demo)
    await_loaded(page)

    for path in (
        "/agents/x",
        "/agents/x/goals/y",
        "/monitors/x",
        "/experiments/x/edit",
        "/alerts/x",
        "/outcomes/x",
        "/calls?call=x",
    ):
        page.evaluate(GO, path)
        expect(page.get_by_role("heading", name="There is no such")).to_be_visible()


def test_reasons_keep_their_names_beside_many_versions(visit, demo):
    monitors = {node["name"]: node["id"] for node in demo.gql("{ monitors { nodes { id name } } }")["nodes"]}
    page = visit(demo, f"/monitors/{monitors['Caller frustration']}", **LOOKS["light desk"])

    names = rows(page, "Reasons").locator(".titled strong")
    expect(names.first).to_be_visible()
    assert names.evaluate_all("names => names.every(name => name.scrollWidth <= name.clientWidth)")


def test_the_review_list_calls_an_agent_by_one_name(visit, demo):
    page = visit(demo, "/review")

    expect(rows(page, "Questions").filter(has_text="Asked twice")).to_contain_text("Billing chat")
