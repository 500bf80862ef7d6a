"""Each role signs in, and is offered only what it may do."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, card, follow, press, rows
from tests.dashboard.test_every_page import GO, paths
from tests.support.api import add_monitor, mutate
from tests.support.samples import report
from tests.support.waiting import until
from tests.team.members import GUARDED, add_member, revoke, status, using

READING = ["Agents", "Calls", "Monitors", "Outcomes"]
# Any button or link that starts with one of these words changes something.
EDITS = re.compile(
    "New |Edit|Delete|Erase|Discard|Disable|Enable|Archive|Conclude|Reopen|Agree|Disagree|Alert me|Judge again|Retry"
    "|Judge waiting|Evaluate|Find reasons|Update reasons|Preview changes|Send a test|Turn o[fn]|Connect|Review |Compare"
)


@pytest.fixture(scope="module")
def demo(serve_for_module):
    server = serve_for_module("demo", **GUARDED)
    until(lambda: "_WINS" in json.dumps(server.gql("{ experiments { nodes { results { verdict } } } }")), 120)
    return server


@pytest.fixture(scope="module")
def guarded(serve_for_module, shared_judge):
    return serve_for_module(judge=shared_judge, **GUARDED)


def sign_in(visit, member, path="/", **options):
    page = visit(member, path, expected="status of 40", **options)
    page.get_by_label("API token").fill(member.env["AFTERCALL_API_TOKEN"])
    press(page, "Sign in")
    return page


def sections(page):
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    links = page.get_by_role("navigation", name="Sections").get_by_role("link")
    return [text.split()[0] for text in links.all_inner_texts()]


def walk(page, paths):
    """Gives the changes that are offered, and the paths that are closed. No request may be refused."""
    offered, closed, answers = set(), set(), []
    page.on("requestfinished", lambda request: answers.append(request.response()))
    for path in paths:
        page.evaluate(GO, path)
        await_loaded(page)
        assert page.get_by_role("alert").all_inner_texts() == [], path
        assert not {"undefined", "NaN", "null", "[object"} & set(page.locator("body").inner_text().split()), path
        title = page.locator("h1").inner_text()
        assert title != "Not found", path
        if title == "No access":
            closed.add(path)
        texts = page.locator(".page :is(button, a), dialog :is(button, a)").all_inner_texts()
        offered |= {text.strip() for text in texts if EDITS.match(text.strip())}
    assert [answer.text() for answer in answers if not answer.ok or b'"errors"' in answer.body()] == []
    return offered, closed


def test_an_ingest_token_cannot_sign_in(visit, guarded):
    page = sign_in(visit, add_member(guarded, "Agents", "INGEST"))

    expect(page.get_by_role("alert")).to_have_text("This token may only send data. Use a VIEWER token.")


def test_a_viewer_reads_every_page_and_is_offered_no_change(visit, demo):
    page = sign_in(visit, add_member(demo, "Product"))

    assert sections(page) == [*READING, "Experiments", "Alerts", "Digests", "Judging"]
    offered, closed = walk(page, all_paths := [*paths(demo), "/team"])
    assert offered == set()
    assert closed == {path for path in all_paths if re.search("^/(connect|review|team)|/(new|edit)$", path)}


def test_an_editor_is_offered_everything_but_erasure_and_tokens(visit, demo):
    page = sign_in(visit, add_member(demo, "Engineer", "EDITOR"))

    assert sections(page) == [*READING, "Experiments", "Review", "Alerts", "Digests", "Judging"]
    offered, closed = walk(
        page, [*(path for path in paths(demo) if re.match("/(calls|monitors)", path)), "/team/audit"]
    )
    assert {"New monitor", "Edit", "Agree"} <= offered
    assert ([text for text in offered if text.startswith("Erase")], closed) == ([], {"/team/audit"})


def test_a_viewer_of_one_account_sees_its_pages_with_no_error(visit, demo):
    calls = demo.gql("{ sessions(first: 100) { nodes { id accountId agent { id } goals { name } } } }")["nodes"]
    call = next(call for call in calls if call["accountId"] and call["goals"])
    member = add_member(demo, "Customer", accountId=call["accountId"])
    monitors = [f"/monitors/{node['id']}" for node in member.gql("{ monitors { nodes { id } } }")["nodes"]]
    outcomes = [f"/outcomes/{node['name']}" for node in member.gql("{ outcomes { name } }")]
    tabs = ("", "/calls", "/metrics", "/versions", "/goals", f"/goals/{call['goals'][0]['name']}")
    own = ["/", "/calls?status=FAILED", "/monitors", "/outcomes", *monitors, *outcomes]
    own += [f"/agents/{call['agent']['id']}{tab}" for tab in tabs]
    own += [f"/calls?call={call['id']}&view={view}" for view in ("transcript", "spans", "details")]
    others = {"/experiments", "/alerts", "/judging", "/review", "/team", "/connect", "/calls/reasons/x/y"}
    page = sign_in(visit, member)

    assert sections(page) == READING
    expect(page.get_by_role("group", name="Signed in as")).to_contain_text(f"Viewer of {call['accountId']}")
    assert monitors
    assert walk(page, [*own, *sorted(others)]) == (set(), others)


def test_a_viewer_of_an_account_with_no_calls_is_not_asked_to_send_one(visit, guarded):
    page = sign_in(visit, add_member(guarded, "New customer", accountId="none-yet"))

    expect(page.get_by_role("heading", name="No calls yet")).to_be_visible()


def test_an_admin_makes_a_token_sees_its_secret_once_and_revokes_it(visit, guarded):
    guarded.send(report("theirs", account_id="acme"))
    guarded.await_session("theirs")
    page = sign_in(visit, add_member(guarded, "Ops", "ADMIN"))
    follow(page, "Team")

    press(page, "New token")
    page.get_by_label("Name").fill("Acme <b>support</b>")
    page.get_by_label("One account", exact=True).check()
    page.get_by_label("Account", exact=True).fill("Acme")
    expect(page.get_by_text("No call has this account yet")).to_be_visible()
    page.get_by_label("Account", exact=True).fill("acme")
    page.get_by_label("Expires").select_option("On a date…")
    page.get_by_label("Date", exact=True).fill("2150-03-04")
    press(page, "Create token")
    secret = card(page, "Copy the new token now").locator("pre").inner_text()
    assert using(guarded, secret).gql("{ me { role accountId } }") == {"role": "VIEWER", "accountId": "acme"}
    row = rows(page, "Tokens").filter(has_text="Acme <b>support</b>")
    expect(row).to_contain_text(re.compile("Only the account acme.*by Ops.*Mar 4, 2150", re.DOTALL))
    press(page, "Done")
    assert secret not in page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage, location])")

    press(row, "Revoke")
    press(page, "Revoke token")
    expect(row).to_have_count(0)
    assert status(using(guarded, secret)) == 401
    page.get_by_label("Show").select_option("Revoked or expired")
    expect(row).to_contain_text("Revoked")
    follow(page, "Audit list")
    page.get_by_label("By", exact=True).select_option("Ops")
    expect(rows(page, "Changes")).to_have_text(
        [re.compile("^Revoked a tokenAcme.*Ops"), re.compile("^Created a token")]
    )


def test_the_audit_list_leads_to_what_was_changed(visit, guarded):
    guarded.send(report("reviewed", "A word to find", agent="audited"))
    guarded.await_session("reviewed")
    add_monitor(guarded, "audited", name="Upset")
    mutate(guarded, "reviewSubmit", input={"sessionId": "reviewed", "goalName": "refund", "value": 1})
    page = sign_in(visit, guarded, "/team/audit")

    page.get_by_role("link", name="Reviewed a verdict").click()
    expect(page.get_by_role("dialog")).to_contain_text("A word to find")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Created a monitor").click()
    expect(page.locator("h1")).to_have_text("Upset")


def test_a_page_closes_when_its_token_is_revoked_and_the_next_has_its_own_role(visit, guarded):
    member = add_member(guarded, "Leaver", "ADMIN")
    page = sign_in(visit, member, "/team")
    expect(rows(page, "Tokens").first).to_contain_text("You are signed in with it")

    revoke(guarded, member)

    page.get_by_label("API token").fill(add_member(guarded, "Stayer").secret)
    press(page, "Sign in")
    expect(page.locator("h1")).to_have_text("No access")


def test_an_open_server_says_why_it_makes_no_tokens(visit, server):
    page = visit(server, "/team")

    expect(page.get_by_role("note")).to_contain_text("AFTERCALL_API_TOKEN")
    expect(page.get_by_role("button", name="New token")).to_be_disabled()
