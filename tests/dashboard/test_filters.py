"""Counts open their calls, filters are on show, and Back undoes one step."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, calls, card, figure, follow, press, rows, send_judged
from tests.support.api import await_assembly, await_empty_queue, mutate, unique
from tests.support.samples import report

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
def mixed(server):
    """An agent with calls of every kind, in two versions and two accounts."""
    agent = unique("mixed")
    server.send(
        *calls(agent, 3, "YES", account_id=f"{agent}-a"),
        *calls(agent, 2, "Nope", version="v2", account_id=f"{agent}-b"),
        *calls(agent, 4, "Simulated", simulated=True),
        *calls(agent, 1, "Silent", messages=[]),
        *calls(agent, 1, "Aimless", messages=[], goals=()),
        *calls(agent, 1, "Old", started_ago=40 * 86_400),
    )
    await_assembly(server)
    await_empty_queue(server)
    return agent


@pytest.mark.parametrize("view", ["", "?test=yes", "/goals?account={agent}-b", "/goals", "/goals/refund", "/versions"])
def test_every_count_opens_as_many_calls(visit, server, mixed, view):
    page = visit(server, f"/agents/{mixed}{view.format(agent=mixed)}")
    expect(page.locator("a.count-link").first).to_be_visible()
    await_loaded(page)
    statuses = rows(page, "Calls by status").filter(has_not=page.get_by_role("cell", name="0", exact=True))
    links = page.locator("a.count-link, .figure a").or_(statuses.locator("td:last-child"))

    for at, text in enumerate(links.all_inner_texts()):
        links.nth(at).click()
        expect(page.get_by_role("search")).to_be_visible()
        expect(rows(page, "Calls")).to_have_count(int(text.split()[0]))
        page.go_back()
        expect(page.get_by_role("search")).to_have_count(0)
        await_loaded(page)


def test_filters_are_set_shown_and_cleared_on_the_list_of_all_calls(visit, server, mixed):
    page = visit(server, "/calls")

    page.get_by_label("Agent", exact=True).select_option(mixed)
    expect(rows(page, "Calls")).to_have_count(11)
    page.get_by_label("Real or test calls").select_option("Real calls")
    expect(rows(page, "Calls")).to_have_count(7)
    page.get_by_label("Prompt version").select_option("v2")
    expect(rows(page, "Calls")).to_have_count(2)
    page.goto(page.url.replace(f"agent={mixed}&", ""))
    expect(page.get_by_label("Prompt version").locator(":checked")).to_have_text(f"{mixed} · v2")
    follow(page, "Clear filters")
    page.get_by_label("Account").fill(f"{mixed}-a")
    page.keyboard.press("Enter")
    expect(rows(page, "Calls")).to_have_count(3)


def test_a_mistyped_filter_is_named_and_ignored(visit, server, mixed):
    page = visit(server, f"/agents/{mixed}/calls?status=FAILD&range=custom&from=2026-02-31")

    expect(page.get_by_role("note")).to_contain_text(["from=2026-02-31", "status=FAILD"])
    expect(rows(page, "Calls")).to_have_count(12)
    page.goto(f"/agents/{mixed}/calls?status=no-transcript")
    expect(page.get_by_label("Status")).to_have_value("NO_TRANSCRIPT")
    page.goto(f"/agents/{mixed}/calls?version=v9&after=x")
    expect(page.get_by_role("alert")).to_contain_text("The address")
    follow(page, "Remove it")
    await_loaded(page)


def test_back_undoes_a_search_and_a_date_and_does_not_reopen_a_call(visit, server, mixed):
    page = visit(server, f"/agents/{mixed}/calls?range=custom&from=2020-01-01")
    search, first_day = page.get_by_label("Search calls"), page.get_by_label("First day, UTC")

    first_day.fill("2021-02-03")
    search.fill("nope")
    search.press("Enter")
    expect(rows(page, "Calls")).to_have_count(2)
    rows(page, "Calls").first.locator(".row-link").click()
    press(page, "Next call (j)")
    press(page, "Close")
    page.wait_for_function("() => navigation.canGoForward")

    page.go_back()
    expect(search).to_have_value("")
    expect(rows(page, "Calls")).to_have_count(12)
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_back()
    expect(first_day).to_have_value("2020-01-01")


def test_a_chosen_day_lists_rows_of_that_day_in_any_zone(visit, server, agent):
    times = {"before": "2026-03-01T23:30:00Z", "early": "2026-03-02T00:30:00Z", "late": "2026-03-02T23:30:00Z"}
    send_judged(server, [report(f"{agent}-{id}", agent=agent, started_at=at, ended_at=at) for id, at in times.items()])
    path = f"/agents/{agent}/calls?range=custom&from=2026-03-02&to=2026-03-02"
    page = visit(server, path, timezone_id="America/Los_Angeles")

    expect(rows(page, "Calls").locator("time")).to_contain_text(["Mar 2", "Mar 2"])
    expect(rows(page, "Calls").locator("time")).to_contain_text(["23:30 UTC", "00:30 UTC"])


def test_a_days_bar_opens_its_calls(visit, server, agent):
    ages = [40, 41, 41, 42]
    send_judged(server, [report(f"{agent}-{n}", agent=agent, started_ago=86_400 * age) for n, age in enumerate(ages)])
    page = visit(server, f"/agents/{agent}?range=all")
    bars = card(page, "Calls by day")

    bars.locator(".u-over").hover()
    expect(bars.locator(".tooltip")).to_be_visible()
    bars.locator(".u-over").click()

    expect(rows(page, "Calls")).to_have_count(2)


def test_an_id_is_found_outside_the_range_and_is_readable_on_a_phone(visit, server, mixed):
    id = f"{mixed}-v1-Old-0"
    page = visit(server, f"/calls?q={id}", **PHONE)

    expect(page.get_by_role("note")).to_contain_text("outside the time range")
    assert {id, mixed} <= set(rows(page, "Calls").inner_text().split())


def test_the_chosen_verdict_is_on_screen(visit, server, agent):
    send_judged(server, [report(agent, agent=agent, goals=list("abcdefgh"))])

    for look in ({}, PHONE):
        page = visit(server, f"/calls?call={agent}&cite=goal:h", **look)
        expect(page.get_by_role("article", name="h", exact=True)).to_be_in_viewport()


def test_nothing_judged_never_reads_as_nothing_wrong(visit, server, agent):
    server.send(*calls(agent, 2, messages=[]))
    server.await_summary(agent, sessionsWithoutTranscript=2)
    mutate(server, "agentGoalsSet", input={"agentId": agent, "goals": [{"name": "greet", "description": "Says hello"}]})
    page = visit(server, f"/agents/{agent}/goals")

    expect(figure(page, "Unmet")).to_have_text("\N{EN DASH}")
    expect(rows(page, "Goals")).to_contain_text(["Not judged yet"])
    expect(rows(page, "Goals")).to_contain_text(["Says hello"])
    page.goto(f"/agents/{agent}/calls?verdict=unmet")
    expect(page.get_by_text("None of these calls has been judged")).to_be_visible()
    page.goto(f"/agents/{agent}/goals/refund")
    expect(page.get_by_role("note")).to_contain_text("None of these calls has been judged on this goal")
    expect(page.locator("main")).not_to_contain_text("failed")
    page.goto(f"/agents/{agent}/goals/refnud")
    expect(page.get_by_role("heading", name="There is no such goal")).to_be_visible()


def test_an_agent_with_only_test_calls_says_so(visit, server, agent):
    server.send(*calls(agent, 2, "YES", simulated=True))
    server.await_session(f"{agent}-v1-YES-1")
    page = visit(server, f"/agents/{agent}")

    follow(page, "Show 2 test calls")

    expect(figure(page, "Completion rate")).to_have_text("100%")
