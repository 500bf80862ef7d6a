"""From a slice that stands out to its calls, to a fair experiment, and to forgetting a caller."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import card, fact, figure, follow, press, rows, send_judged
from tests.support.api import add_experiment, add_monitor, mutate, unique
from tests.support.samples import report


@pytest.fixture(scope="module")
def desk(server):
    """An agent, and its monitor. Spanish calls do worse, and v2 gets few of them."""
    agent = unique("desk")
    monitor, reports = add_monitor(server, agent, "SCORE"), []
    for version, language, count in (("v1", "en", 10), ("v1", "es & <b>", 40), ("v2", "en", 40), ("v2", "es & <b>", 5)):
        for n in range(count):
            id, is_easy = f"{agent}-{len(reports)}", language == "en"
            metadata = {"language": language, "customer": f"{agent}-{len(reports) // 2}", "vip": n < 2 or None}
            says = f"{'YES' * ((n % 5 > 0) == is_easy)} SCORE{2 + 2 * is_easy + n % 2}"
            reports.append(report(id, says, agent=agent, version=version, metadata=metadata, started_ago=99 - n))
    send_judged(server, reports)
    return agent, monitor


def test_a_goal_names_its_worst_slice_and_a_bar_opens_its_calls(server, visit, desk):
    page = visit(server, f"/agents/{desk[0]}/goals/refund")
    chart = card(page, "Completion rate, broken down")

    expect(card(page, "What stands out")).to_contain_text("language: es & <b>20.0% in 45 calls, against 80.0%")
    expect(chart.get_by_role("img", name="95% interval: 10.9% to 33.8%")).to_be_visible()
    chart.get_by_role("link", name="es & <b>").click()
    expect(rows(page, "Calls")).to_have_count(45)
    page.go_back()
    page.get_by_label("Break down by").select_option(label="vip")
    chart.get_by_role("link", name="true").click()
    expect(rows(page, "Calls")).to_have_count(8)


def test_the_filter_bar_narrows_a_page_by_suggested_and_typed_values(server, visit, desk):
    page = visit(server, f"/agents/{desk[0]}/goals/refund")

    press(page, "Dimension")
    press(page.get_by_role("dialog"), "language")
    page.get_by_role("checkbox", name="en 50 recent calls").check()
    press(page, "Apply")
    expect(figure(page, "Completion rate")).to_have_text("80.0%")
    press(page, "language: en")
    page.get_by_label("Another value").fill("es & <b>")
    press(page, "Apply")
    expect(figure(page, "Completion rate")).to_have_text("51.6%")
    press(page, "Remove the filter on language")
    expect(page).to_have_url(f"/agents/{desk[0]}/goals/refund")


def test_a_monitor_names_its_worst_slice_and_lists_its_calls(server, visit, desk):
    page = visit(server, f"/monitors/{desk[1]}")

    card(page, "What stands out").get_by_role("link", name="language: es").click()

    expect(figure(page, "Mean score")).to_have_text("2.49")
    expect(page.get_by_role("button", name="language: es & <b>")).to_be_visible()


def test_a_winner_withheld_for_a_dimension_is_released_in_one_click_and_calls_can_be_narrowed(server, visit, desk):
    page = visit(server, f"/experiments/{add_experiment(server, desk[0], goalNames=['refund'])}")

    expect(rows(page, "Results")).to_contain_text("Winner withheld")
    press(page, "“language” is part of the change")
    expect(rows(page, "Results")).to_contain_text("is ahead")
    follow(page, "Edit")
    press(page, "Dimension")
    press(page.get_by_role("dialog"), "language")
    page.get_by_role("checkbox", name="en 50 recent calls").check()
    press(page, "Apply")
    page.get_by_role("button", name="Save").click()
    expect(fact(page, "Only calls with")).to_have_text("language: en")


def test_a_calls_dimension_leads_to_erasing_that_caller(server, visit, agent):
    send_judged(
        server, [report(f"{agent}-{n}", agent=agent, metadata={"caller": f"{agent}{n // 2}"}) for n in range(3)]
    )
    page = visit(server, f"/calls?call={agent}-0&view=details")

    follow(page, f"caller: {agent}0")
    expect(rows(page, "Calls")).to_have_count(2)
    press(page, "Erase by value")
    press(page, "Erase 2 calls for good")

    expect(page.get_by_text("Erased 2 calls")).to_be_visible()
    assert server.summary(agent)["sessionsTotal"] == 1


def test_an_alert_can_watch_one_slice(server, visit, desk, receiver):
    page = visit(server, f"/alerts/new?agent={desk[0]}&goal=refund")

    page.get_by_label("Name", exact=True).fill("English refunds")
    press(page, "Dimension")
    press(page.get_by_role("dialog"), "language")
    page.get_by_role("checkbox", name="en 50 recent calls").check()
    press(page, "Apply")
    page.get_by_label("Limit", exact=True).fill("10")
    page.get_by_label("Webhook URL").fill(receiver.url)
    press(page, "Create alert")

    expect(page.get_by_text("in calls with language: en is under")).to_be_visible()
    expect(page.get_by_text("in 50 judged calls")).to_be_visible()
    mutate(server, "alertDelete", id=page.url.rpartition("/")[2])
