"""Outcomes, and goals that do not always apply."""

from playwright.sync_api import expect

from tests.dashboard.steps import calls, card, figure, follow, press, rows
from tests.support.api import add_experiment, look_up, mutate
from tests.support.waiting import until

WHEN = "The caller asks for a refund"


def send_judged(server, agent, reports):
    server.send(*reports)
    until(
        lambda: look_up(server, "agent", agent, "statusCounts { judged }") == {"statusCounts": {"judged": len(reports)}}
    )


def test_bookings_that_are_only_ever_yes_become_a_rate_beside_a_goal(visit, server, receiver, agent):
    met, unmet = (calls(agent, 24, says, started_ago=2 * 86_400) for says in ("YES", "no"))
    send_judged(server, agent, met + unmet)
    name = f"booked/{agent}"
    ids = [call["id"] for call in met] + ["mistyped"]
    server.http("/v1/outcomes", [{"session_id": id, "name": name, "value": True} for id in ids])
    page = visit(server, f"/outcomes?agent={agent}")

    expect(rows(page, "Outcomes")).to_contain_text("Only yes")
    stray = rows(page, "Matching no call").filter(has_text=name)
    expect(stray).to_contain_text("Latest id: mistyped")
    press(stray, "Discard")
    press(page, "Discard outcomes")
    expect(stray).to_have_count(0)

    rows(page, "Outcomes").get_by_role("link").click()
    expect(figure(page, "Rate")).to_have_text("100%")
    press(page, "Count silence as no")
    mutate(server, "outcomeDeclare", input={"name": name, "noAfterHours": 1})
    press(page, "Save")
    expect(page.locator(".conflict ins")).to_contain_text("silence for 1 hour means no")
    expect(page.get_by_label("Hours to wait after the call")).to_have_value("1")
    press(page, "Save")
    expect(figure(page, "Rate")).to_have_text("50.0%")
    expect(rows(page, "Goals and outcomes")).to_contain_text("+100.0 points")

    page.get_by_label("Show", exact=True).select_option(label="Yes")
    expect(rows(page, "Calls")).to_have_count(24)
    rows(page, "Calls").first.get_by_role("link").click()
    expect(page.get_by_role("article", name=name)).to_contain_text("Yes")
    page.keyboard.press("Escape")

    follow(page, "Alert me")
    page.get_by_label("Name", exact=True).fill("Bookings")
    page.get_by_label("Limit", exact=True).fill("30")
    page.get_by_label("Webhook URL").fill(receiver.url)
    press(page, "Create alert")
    expect(page.get_by_text(f"Fires when the rate of {name} for {agent} is under 30.0%")).to_be_visible()

    page.goto(f"/agents/{agent}/goals/refund")
    expect(rows(page, "Goals and outcomes")).to_contain_text(name)


def test_a_goal_gets_a_condition_and_shows_where_it_did_not_apply(visit, server, agent):
    send_judged(server, agent, calls(agent, 1, goals=("greeting",)))
    page = visit(server, f"/agents/{agent}/goals")
    page.get_by_role("button", name="Edit agent's goals").click()
    page.get_by_label("Name of goal 1").fill("refund")
    page.get_by_label("Description of goal 1").fill("The refund is issued")
    page.get_by_label("Condition of goal 1").fill(WHEN)
    press(page, "Save goals")
    expect(rows(page, "Goals").filter(has_text="refund")).to_contain_text(f"Only when: {WHEN}")

    said = (("YES", "v1"), ("SKIP", "v1"), ("no", "v2"))
    server.send(*(call for says, version in said for call in calls(agent, 1, says, version, goals=())))
    until(lambda: look_up(server, "agent", agent, "statusCounts { judged }")["statusCounts"]["judged"] == 4)
    page.goto(f"/agents/{agent}/goals/refund")

    expect(figure(page, "Completion rate")).to_have_text("50.0%")
    figure(page, "Not applicable").get_by_role("link", name="1").click()
    skipped = rows(card(page, "Calls where it did not apply"), "Calls")
    expect(skipped).to_contain_text("Scripted answer.")
    skipped.get_by_role("link").click()
    finding = page.get_by_role("article", name="refund")
    expect(finding).to_contain_text("Not applicable")
    expect(finding).to_contain_text("Scripted answer.")

    page.goto(f"/experiments/{add_experiment(server, agent, goalNames=['refund'])}")
    expect(rows(page, "Results")).to_contain_text("applies to 50.0%")


def test_a_monitor_gets_a_condition(visit, server, agent):
    send_judged(server, agent, calls(agent, 1, "SKIP") + calls(agent, 1, "YES"))
    page = visit(server, "/monitors/new")
    page.get_by_label("Name", exact=True).fill(agent)
    page.get_by_label("The problem to flag").fill("The agent refuses.")
    page.get_by_label("Only when").fill(WHEN)
    page.get_by_role("radio", name="Chosen agents").check()
    page.get_by_role("checkbox", name=agent).check()
    press(page, "Create monitor")
    expect(page.get_by_text(f"Only when: {WHEN}").first).to_be_visible()

    server.send(*calls(agent, 1, "SKIP", "v2"), *calls(agent, 1, "YES", "v2"))
    server.await_session(f"{agent}-v2-SKIP-0")
    server.await_session(f"{agent}-v2-YES-0")
    page.reload()

    expect(figure(page, "Affected rate")).to_have_text("100%")
    follow(page, "1 not applicable")
    expect(rows(page, "Calls")).to_contain_text("Not applicable")
