"""Runs and reasons: what was confirmed is what is done, and a failure never looks like success."""

from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, calls, card, follow, press, rows, send_judged
from tests.service.operations import already_judged, by_first_word, notes
from tests.support.api import add_monitor, mutate
from tests.support.judge import completion, error


def test_a_backfill_is_held_to_its_preview_and_ends_with_its_outcome(visit, server, model, agent):
    send_judged(server, calls(agent, 2) + calls(agent, 1, "Filtered"))
    monitor = add_monitor(server, agent)
    model.script = lambda request: error(400, code="content_filter") if "Filtered" in request.text else None
    page = visit(server, f"/monitors/{monitor}?outcome=mistyped")
    expect(card(page, "Why calls fail")).to_contain_text("None of these calls has been judged yet.")
    expect(card(page, "Calls")).to_contain_text("Nothing judged yet")
    expect(page.get_by_role("button", name="Judge again")).to_have_count(0)
    press(page, "Evaluate missing calls")
    expect(page.get_by_role("button", name="Judge 3 calls")).to_be_enabled()
    mutate(server, "monitorUpdate", id=monitor, input={"instructions": "Another question."})
    model.requests.clear()

    press(page, "Judge 3 calls")
    expect(page.get_by_role("alert")).to_contain_text("has changed since the preview, so nothing was started")
    assert model.calls == []
    await_loaded(page)
    press(page, "Judge 3 calls")

    outcome = page.get_by_role("note").filter(has_text="2 of 3 calls judged, 1 failed.")
    expect(outcome).to_contain_text("content filter")
    page.goto("/judging")
    expect(rows(page, "Runs").first).to_contain_text("2 of 3 calls judged, 1 failed.")
    rows(page, "Causes").filter(has_text="filter").click()
    expect(rows(page, "Calls").filter(has_text=agent)).to_have_count(1)
    expect(page.get_by_role("link", name="One cause of failure")).to_be_visible()
    mutate(server, "sessionErase", id=f"{agent}-v1-Filtered-0")


def test_a_failed_update_keeps_the_reasons_and_each_lists_all_its_calls(visit, server, model, agent):
    def failed(count, line):
        return [already_judged(call, False, line) for call in calls(agent, count, line)]

    model.script = by_first_word
    send_judged(server, failed(7, "Card") + failed(2, "Caller"))
    page = visit(server, f"/agents/{agent}/goals/refund")
    press(page, "Find reasons")
    press(page, "Sort the failures")
    expect(rows(page, "Reasons")).to_have_count(2)
    server.send(*failed(1, "Odd"))
    model.script = lambda request: (200, completion("No JSON here.")) if notes(request) else None
    expect(card(page, "Why calls fail")).to_contain_text("The calls chosen now have 10.")

    press(page, "Update reasons")
    press(page, "Sort the failures")

    expect(card(page, "Why calls fail")).to_contain_text("The earlier reasons are below.")
    follow(rows(page, "Reasons").first, "7")
    expect(page.locator("h1")).to_have_text("Card declined")
    expect(rows(page, "Calls")).to_contain_text(["Card"] * 7)
    expect(rows(page, "Calls")).to_have_count(7)


def test_try_it_pressed_at_once_tries_the_call_that_was_typed(visit, server, model, agent):
    send_judged(server, calls(agent, 1, "YES", started_ago=900) + calls(agent, 1))
    page = visit(server, "/monitors/new")
    page.get_by_label("The problem to flag").fill("The caller shouts.")
    model.requests.clear()

    page.get_by_label("Or any call's id").fill(typed := f"{agent}-v1-YES-0")
    press(page, "Try it")

    expect(page.locator(".finding")).to_contain_text("Flagged")
    assert model.calls == [typed]


def test_nothing_is_offered_that_cannot_help(visit, serve, agent):
    server = serve()
    server.send(*calls(agent, 1, goals=[f"goal-{n}" for n in range(90)]), *calls(agent, 1, "Other"))
    server.await_session(id := f"{agent}-v1-Hello-0", "FAILED")

    page = visit(server, "/judging")
    expect(rows(page, "Causes")).to_contain_text(["a retry cannot help"])
    await_loaded(page)
    expect(page.get_by_role("button", name="Judge again")).to_have_count(0)
    page.goto(f"/calls?call={id}")
    expect(page.get_by_role("dialog")).to_contain_text("The call declares 90 goals")
    expect(page.get_by_role("button", name="Retry", exact=True)).to_have_count(0)
