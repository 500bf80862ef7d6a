"""All tabs sign in and out together, and nothing stays readable."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, press
from tests.support.samples import report
from tests.support.waiting import until

TOKEN = "a-token-for-these-tests-0123456789"
SECRET = "My card ends in 4242"
# Playwright cannot look into a page that the cache has restored, so the page notes what its first frame shows.
NOTE_FIRST_FRAME = """addEventListener("pageshow", ({ persisted }) => persisted && requestAnimationFrame(() =>
  localStorage.setItem("first frame", document.body.hidden ? "hidden" : document.body.textContent)))"""


@pytest.fixture(scope="module")
def guarded(serve_for_module):
    server = serve_for_module(AFTERCALL_API_TOKEN=TOKEN)
    server.send(report("private", SECRET))
    server.await_session("private", "PENDING")
    return server


def sign_in(page, remember=False):
    page.get_by_label("API token").fill(TOKEN)
    page.get_by_label("Stay signed in").set_checked(remember)
    press(page, "Sign in")


@pytest.mark.parametrize("remember", [False, True])
def test_a_new_tab_is_signed_in_and_every_tab_is_signed_out(visit, guarded, remember):
    first = visit(guarded, "/calls", expected="401")
    sign_in(first, remember)
    with first.context.expect_page() as opened:
        first.locator(".row-link").click(modifiers=["Control"])
    second = opened.value
    expect(second.get_by_role("dialog")).to_contain_text(SECRET)
    away = first.context.new_page()
    away.goto("/calls?call=private")
    expect(away.get_by_role("dialog")).to_contain_text(SECRET)
    away.goto("/static/icon.svg")

    press(first, "Sign out")
    away.go_back()

    for page in (first, second, away):
        expect(page.locator("h1")).to_have_text("Sign in")
        assert SECRET not in page.content()
        assert TOKEN not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    sign_in(first)
    expect(second.get_by_role("dialog")).to_contain_text(SECRET)


def test_back_shows_no_transcript_after_signing_out(caching_browser, guarded):
    context = caching_browser.new_context(base_url=guarded.url)
    context.add_init_script(NOTE_FIRST_FRAME)
    onlooker, page = context.new_page(), context.new_page()
    onlooker.goto("/static/icon.svg")
    page.goto("/calls?call=private")
    sign_in(page)
    expect(page.get_by_role("dialog")).to_contain_text(SECRET)
    page.goto("/alerts")
    await_loaded(page)
    press(page, "Sign out")

    page.evaluate("history.back()")

    shown = until(lambda: onlooker.evaluate("localStorage.getItem('first frame')"))
    assert "API token" in shown
    assert SECRET not in shown
