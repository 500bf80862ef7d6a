"""An agent's latency, endings and cost, and the turns of a recording."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import calls, card, fact, figure, follow, press, rows, send_judged


def timed(reports, ms):
    for call in reports:
        call["messages"][1] |= {"latency_ms": ms, "stages_ms": {"model": ms / 2}}
    return reports


def test_an_agents_latency_endings_and_cost_lead_to_its_calls(visit, server, agent):
    quick = timed(calls(agent, 3, cost_usd=0.002, close_reason="user_hangup"), 800)
    send_judged(server, quick + timed(calls(agent, 1, version="v2", end_reason="transferred"), 1450))
    page = visit(server, f"/agents/{agent}")
    follow(page, "Latency and cost")

    expect(figure(page, "Reply latency, p50")).to_have_text("800 ms")
    expect(figure(page, "Reply latency, p95")).to_have_text("1.45 s")
    expect(figure(page, "Total cost")).to_have_text("$0.0060")
    expect(rows(page, "By version").last.locator("td").last).to_have_text("–")
    expect(rows(page, "By stage")).to_contain_text(["400 ms"])
    page.get_by_label("Stage", exact=True).select_option("MODEL")
    chart = card(page, "Latency by day").locator(".u-over").first
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    chart.hover()
    expect(page.locator(".tooltip")).to_contain_text("725 ms")

    follow(page, "Transferred")
    expect(page.get_by_label("Ending")).to_have_value("TRANSFERRED")
    expect(rows(page, "Calls")).to_have_count(1)
    rows(page, "Calls").get_by_role("link").first.click()
    follow(page, "Details")
    expect(fact(page, "Ending")).to_have_text("Transferred")


def test_an_alert_on_latency_is_made_and_edited(visit, server, agent, receiver):
    send_judged(server, timed(calls(agent, 3), 1450))
    page = visit(server, f"/alerts/new?agent={agent}")
    page.get_by_label("Name").fill("Slow replies")
    page.get_by_role("radio", name="Latency or cost").check()
    page.get_by_label("Limit", exact=True).fill("2500")
    page.get_by_label("Webhook URL").fill(receiver.url)
    press(page, "Create alert")
    expect(page.get_by_text(f"Fires when the p95 of Reply latency for {agent} is over 2.50 s")).to_be_visible()
    expect(page.get_by_text("1.45 s")).to_be_visible()

    follow(page, "Edit")
    expect(page.get_by_role("radio", name="Latency or cost")).to_be_checked()
    page.get_by_label("Limit", exact=True).fill("3000")
    page.get_by_label("Limit", exact=True).press("Enter")
    expect(page.get_by_text("is over 3.00 s")).to_be_visible()


def test_an_agent_that_reports_nothing_shows_no_zero(visit, server, agent):
    send_judged(server, calls(agent, 1))
    page = visit(server, f"/agents/{agent}/metrics")
    expect(figure(page, "Cost per call")).to_have_text("–")
    expect(card(page, "Latency by day")).to_contain_text("No call in this range reports its latency.")


def test_choosing_a_turn_moves_the_recording_there(visit, serve):
    folder, server = Path(__file__).parents[1] / "fixtures/wire/livekit-python-voice", serve()
    id = json.loads((folder / "expected.json").read_text())["session_id"]
    server.replay(folder)
    server.await_session(id, "PENDING")
    page = visit(server, f"/calls?range=all&call={id}")
    page.evaluate("addEventListener('seeking', (event) => (window.soughtTo = event.target.currentTime), true)")

    # The first press fetches the file. The seconds are those at which the capture says that the turns began.
    for turn, seconds in ((3, 3.277), (2, 1.268)):
        page.evaluate("window.soughtTo = 0")
        page.get_by_role("button", name=f"Play from turn {turn},").click()
        page.wait_for_function("() => window.soughtTo")
        assert page.evaluate("window.soughtTo") == pytest.approx(seconds, abs=0.1)
