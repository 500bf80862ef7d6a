import time
from contextlib import closing

from playwright.sync_api import expect

from tests.platforms.records import RECORDS, event, post
from tests.platforms.stand_in import StandIn


def test_connect_gives_the_url_then_asks_for_goals_and_shows_a_failing_fetch(browser, serve):
    with closing(StandIn()) as api, browser.new_page() as page:
        server = serve(**api.env | {"AFTERCALL_RETELL_API_KEY": "mistyped-key"})
        page.goto(f"{server.url}/connect?client=Retell")

        expect(page.locator("pre")).to_have_text(f"{server.url}/v1/webhooks/retell")
        expect(page.get_by_text("AFTERCALL_RETELL_WEBHOOK_SECRET")).to_be_visible()
        expect(page.locator(".banner", has_text="Calls cannot be fetched from Retell")).to_contain_text("401")

        post(server, "retell", event("retell", RECORDS["retell"]("first", int(time.time()) - 60)))
        page.get_by_role("link", name="Set its goals").click()
        expect(page).to_have_url(f"{server.url}/agents/bakery-retell/goals")

        page.goto(f"{server.url}/calls?call=first")
        expect(page.get_by_role("link", name="Open recording")).to_have_attribute("href", "https://example.com/a.wav")
