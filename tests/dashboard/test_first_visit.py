"""Signing in, the page that teaches, and a server that is paused or gone."""

import json
import shlex

from playwright.sync_api import expect

from tests.dashboard.steps import calls, fact, figure, follow, press, rows
from tests.support.waiting import until

TOKEN = "a-token-for-these-tests-0123456789"


def test_a_new_user_signs_in_and_sends_a_first_call(visit, serve):
    server = serve(AFTERCALL_API_TOKEN=TOKEN)
    page = visit(server, expected="401")

    page.get_by_label("API token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("The server does not know this token.")
    page.get_by_label("API token").fill(f" {TOKEN} ")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Send your first call")
    expect(page.get_by_role("status").filter(has_text="Judging is paused")).to_contain_text("OPENAI_API_KEY")
    assert page.evaluate("localStorage.length") == 0

    _curl, url, *options, body = shlex.split(page.locator("pre").inner_text())
    assert "Authorization: Bearer $AFTERCALL_API_TOKEN" in options
    page.reload()
    expect(page.locator("pre")).not_to_contain_text(json.loads(body)["id"])
    for client in page.get_by_role("radio").all():
        client.check()
        expect(page.locator("main")).to_contain_text(server.url)
    assert server.http(url.removeprefix(server.url), json.loads(body)).status == 200
    expect(rows(page, "Agents")).to_contain_text(["support"])

    follow(page, "support")
    page.reload()
    expect(figure(page, "Calls")).to_have_text("1")
    press(page, "Sign out")
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")
    assert TOKEN not in page.url + server.log()


def test_the_page_says_when_the_server_is_gone_and_recovers_with_a_judge(visit, serve, judge):
    server = serve()
    server.send(*calls("support", 2, "YES"))
    server.await_summary(sessionsPending=2)
    page = visit(server, "/agents/support/goals/refund", expected="net::ERR_")
    expect(page.get_by_text("Judging is paused.")).to_be_visible()

    server.stop()
    page.keyboard.type("gj")
    expect(page.get_by_role("alert").first).to_contain_text("The server cannot be reached.")
    server.env |= judge.env
    server.start()
    until(lambda: server.summary()["metTotal"] == 2)
    page.keyboard.press("r")

    expect(fact(page, "State")).to_have_text("Running")
    expect(fact(page, "Leader")).to_have_text(server.gql("{ analyzer { leader } }")["leader"])
    expect(page.get_by_text("Judging is paused.")).to_have_count(0)
    expect(page.get_by_role("button", name="Judge waiting calls")).to_have_count(0)


def test_the_theme_follows_the_system_until_one_is_chosen(visit, server):
    page = visit(server, "/judging", color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    press(page, "Switch theme")
    page.reload()

    expect(page.locator("html")).to_have_css("color-scheme", "light")
