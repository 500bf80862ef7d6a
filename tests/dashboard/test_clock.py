"""A page that is left open stays true."""

import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, calls, figure, press, rows, send_judged
from tests.support.judge import completion, error
from tests.support.samples import PROTOBUF, report, span, traces


def test_a_count_and_its_list_follow_new_verdicts(visit, server, agent):
    send_judged(server, calls(agent, 1, "YES"))
    page = visit(server, f"/agents/{agent}/goals/refund")
    expect(page.get_by_text("No judged call failed this goal")).to_be_visible()

    server.send(*calls(agent, 2, "Nope"))

    expect(page.get_by_role("link", name="2 unmet")).to_be_visible()
    expect(rows(page, "Calls")).to_have_count(2)


def test_the_last_24_hours_move_but_not_behind_a_dialog(visit, server, agent):
    send_judged(server, [report(f"{agent}-{hours}", agent=agent, started_ago=hours * 3600) for hours in (1, 23)])
    page = visit(server, f"/agents/{agent}/goals?range=24h")
    expect(rows(page, "Calls")).to_have_count(2)
    press(page, "Edit agent's goals")
    await_loaded(page)

    page.clock.install(time=datetime.now(UTC) + timedelta(hours=2))
    page.clock.run_for(60_000)
    expect(page.locator("main table[aria-label=Calls] tbody tr")).to_have_count(2)
    press(page, "Cancel")

    expect(rows(page, "Calls")).to_have_count(1)
    expect(figure(page, "Unmet")).to_have_text("1")


def test_a_retried_call_shows_its_verdict_and_the_turn_that_it_cites(visit, server, model, agent):
    def citing_the_last_turn(request):
        verdicts = {key: verdict | {"turns": [60]} for key, verdict in json.loads(request.answer()).items()}
        return 200, completion(json.dumps(verdicts))

    model.script = lambda request: request.call and error(400)
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"REF{agent}; {n}"} for n in range(60)]
    server.send(report(agent, agent=agent, messages=messages))
    server.await_session(agent, "FAILED")
    page = visit(server, f"/agents/{agent}/calls?call={agent}")
    model.script = citing_the_last_turn

    press(page, "Retry")

    expect(page.locator(".call-facts")).to_contain_text("Judged")
    expect(page.locator(".turn.cited")).to_be_in_viewport()


def test_a_call_in_progress_is_counted_on_the_first_page(visit, serve):
    server = serve()
    open_call = span("turn", {"session.id": "live", "gen_ai.agent.id": "support"})
    open_call.start_time_unix_nano = open_call.end_time_unix_nano = int(datetime.now(UTC).timestamp() * 1e9)
    assert server.http("/v1/traces", traces(open_call), PROTOBUF).status == 200
    page = visit(server)

    expect(page.locator(".stats")).to_contain_text("Nothing judged yet")
    page.locator(".stats").get_by_role("link", name="1 in progress").click()
    expect(rows(page, "Calls")).to_contain_text(["live"])


def test_a_proxys_page_is_never_shown_and_the_page_recovers(visit, server):
    page = visit(server, "/alerts", expected="502")
    await_loaded(page)

    for status, words in ((502, "It may be restarting"), (200, "could not be read")):
        page.route("**/graphql", lambda route, _, status=status: route.fulfill(status=status, body="<html>Oops</html>"))
        page.keyboard.press("r")
        expect(page.get_by_role("alert").first).to_contain_text(words)
    page.unroute("**/graphql")

    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_next_call_is_reached_after_the_open_one_has_left_its_list(visit, server, model, agent):
    model.script = lambda request: request.call and error(400)
    server.send(*(report(f"{agent}-{n}", agent=agent, started_ago=100 + n) for n in range(2)))
    server.await_summary(agent, sessionsFailed=2)
    model.script = lambda request: None
    page = visit(server, f"/agents/{agent}/calls?status=FAILED")
    rows(page, "Calls").first.locator(".row-link").click()

    press(page, "Retry")
    expect(page.locator("[data-call]")).to_have_count(1)
    press(page, "Next call (j)")

    expect(page.get_by_role("dialog", name=f"Call {agent}-1")).to_be_visible()
