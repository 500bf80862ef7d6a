"""Reasons, reviews, re-judging and alerts."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, calls, card, fact, figure, follow, press, rows, send_judged
from tests.service.operations import already_judged, by_first_word
from tests.support.api import add_monitor, look_up, mutate

REVIEWS = "goals { verdict { met review { value note drawn } } }"


def test_failures_are_sorted_into_reasons_and_compared_between_versions(visit, server, model, agent):
    def judged(count, line, version, **more):
        return [already_judged(call, line == "Met", line) for call in calls(agent, count, line, version, **more)]

    model.script = by_first_word
    old = [*judged(3, "Card refused.", "v1", started_ago=900), *judged(1, "Met", "v1")]
    send_judged(server, [*old, *judged(1, "Caller left.", "v2"), *judged(9, "Met", "v2")])
    page = visit(server, f"/agents/{agent}/goals")

    rows(page, "Goals").click()
    expect(card(page, "Latest failures").locator("tbody tr")).to_have_count(4)
    press(page, "Find reasons")
    expect(fact(page, "Model requests")).to_have_text("2")
    press(page, "Sort the failures")

    expect(card(page, "Why calls fail")).to_contain_text("All 4 failures in 14 judged calls")
    expect(card(page, "Why calls fail").locator("th")).to_have_text(["Reason", "Failures", "Share", "v1", "v2"])
    expect(rows(page, "Reasons").first.locator("td")).to_contain_text(["Card declined", "3", "75.0%", "75.0%", "0%"])
    expect(rows(page, "Reasons").last.locator("td")).to_contain_text(["Caller hung up", "1", "25.0%", "0%", "10.0%"])
    rows(page, "Reasons").last.click()
    page.get_by_role("list", name="Examples").get_by_text("Caller left.").click()
    expect(page.locator(".finding.chosen")).to_contain_text("Caller left.")


def test_a_correction_shows_beside_the_verdict_and_survives_judging_again(visit, server, model, agent):
    (call,) = reports = calls(agent, 1)
    send_judged(server, reports)
    page = visit(server, f"/agents/{agent}/goals?call={call['id']}")

    press(page, "Agree")
    expect(page.get_by_text("A person agrees")).to_be_visible()
    press(page, "Remove the review")
    press(page, "Disagree")
    page.get_by_label("Note").fill("Confirmed in turn 2.")
    press(page, "Save correction")
    expect(page.locator(".review")).to_contain_text("A person corrected thisMet")
    press(page, "Close")
    expect(page.get_by_role("link", name="refund: unmet, but a person disagrees")).to_be_visible()

    rows(page, "Goals").click()
    expect(page.locator("h1")).to_have_text("refund")
    press(page, "Judge again")
    expect(page.get_by_role("dialog")).to_contain_text("There is nothing to judge.")
    page.get_by_label("New wording").fill("YES is enough")
    press(page, "Judge 1 call")

    expect(figure(page, "Completion rate")).to_have_text("100%")
    (goal,) = look_up(server, "session", call["id"], REVIEWS)["goals"]
    assert goal["verdict"] == {"met": True, "review": {"value": 1, "note": "Confirmed in turn 2.", "drawn": False}}


def test_the_review_queue_is_worked_from_the_keyboard(visit, server, agent):
    send_judged(server, [*calls(agent, 10, "YES"), *calls(agent, 11)])
    page = visit(server, "/review")
    rows(page, "Questions").filter(has_text=agent).filter(has_text="refund").click()
    queue = page.locator(".queue")

    def answer(key_for):
        await_loaded(page)
        name = queue.get_attribute("aria-label")
        page.keyboard.press(key_for(name))
        expect(page.get_by_role("region", name=name, exact=True)).to_have_count(0)
        return name

    expect(queue).to_contain_text("The refund is done")
    expect(queue).not_to_contain_text("Scripted answer.")
    page.keyboard.press("v")
    expect(queue).to_contain_text("Scripted answer.")
    first = answer(lambda name: "n" if "YES" in name else "y")
    expect(page.get_by_text("The judge disagreed.")).to_be_visible()
    expect(queue).not_to_contain_text("Scripted answer.")
    await_loaded(page)
    page.keyboard.press("u")
    expect(queue).to_have_attribute("aria-label", first)

    # One call is skipped, and on two the judge is found too strict.
    keys = {"Hello-0": "s", "Hello-1": "y", "Hello-2": "y"}
    for _ in range(21):
        answer(lambda name: "y" if "YES" in name else keys.get(name.partition("-v1-")[2], "n"))

    expect(page.get_by_text("No call is left to draw")).to_be_visible()
    accuracy = card(page, "The judge's accuracy")
    expect(accuracy).to_contain_text("8 of 10 labels agree")
    expect(accuracy).to_contain_text("1 skipped")
    expect(accuracy.locator(".figure")).to_have_text(f"{(10 + 11 * 0.2) / 21:.1%}")
    expect(fact(accuracy, "Specificity")).to_contain_text("100%")

    follow(page.locator("main"), "Review")
    with page.expect_download() as download:
        press(page, "Export labels")
    exported = map(json.loads, Path(download.value.path()).read_text().splitlines())
    assert sum(row["agent_id"] == agent for row in exported) == 20


def test_an_alert_is_created_fires_and_is_edited(visit, server, agent, receiver):
    send_judged(server, [*calls(agent, 1, "YES"), *calls(agent, 3)])
    page = visit(server, f"/agents/{agent}/goals/refund")

    follow(page, "Alert me")
    page.get_by_label("Name").fill("Refunds fail")
    page.get_by_role("spinbutton", name="Limit").fill("57")
    page.get_by_label("Least number of calls").fill("4")
    page.get_by_label("Webhook URL").fill(receiver.url)
    press(page, "Create alert")

    expect(page.locator("pre")).to_contain_text("whsec_")
    rule = f"the completion rate of refund for {agent} is under 57.0% in the last hour, with at least 4 judged calls"
    expect(page.locator(".about")).to_have_text(f"Fires when {rule}.")
    expect(rows(page, "Incidents")).to_contain_text([re.compile("Open.*Delivered")])
    expect(card(page, "Calls in the window").locator("tbody tr")).to_have_count(4)
    press(page, "Send a test")
    expect(fact(page, "Last test")).to_contain_text("Delivered")

    follow(page, "Edit")
    expect(page.get_by_role("spinbutton", name="Limit")).to_have_value("57")
    page.get_by_role("spinbutton", name="Limit").fill("10")
    press(page, "Save alert")
    expect(rows(page, "Incidents")).to_contain_text([re.compile("Cleared.*Delivered")])
    expect(page.get_by_text("whsec_")).to_have_count(0)
    press(page, "Delete")
    press(page, "Delete alert")
    # Other tests' alerts may be on the shared server.
    expect(rows(page, "Alerts").first.or_(page.get_by_text("No alerts yet"))).to_be_visible()
    expect(page.get_by_text("Refunds fail")).to_have_count(0)


def test_an_alert_on_an_archived_monitor_still_names_it(visit, server, agent, receiver):
    monitor = add_monitor(server, agent, name="Upset")
    rule = {"name": "Upset callers", "kind": "MONITOR", "monitorId": monitor, "above": 0.5, "webhookUrl": receiver.url}
    rule |= {"windowMinutes": 60, "minCalls": 1}
    alert = mutate(server, "alertCreate", "alert { id }", input=rule)["id"]
    mutate(server, "monitorArchive", id=monitor)
    page = visit(server, f"/alerts/{alert}/edit")

    expect(page.get_by_role("combobox", name="Monitor").locator(":checked")).to_have_text("Upset")
    mutate(server, "alertDelete", id=alert)
