from playwright.sync_api import expect

from tests.dashboard.steps import card, fact, press
from tests.support.misreading import misread
from tests.support.samples import report


def test_a_misread_call_is_previewed_and_mended(visit, serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    server.send(report("right"), report("wrong"))
    server.await_summary(unmetTotal=2)
    misread(clickhouse_url, "wrong", "Hello", "YES")
    page = visit(server, "/judging")
    reread = card(page, "Read stored calls again")

    press(reread, "Preview changes")

    expect(fact(reread, "Would change")).to_have_text("1")
    expect(fact(reread, "Model requests")).to_have_text("1")
    assert server.summary()["metTotal"] == 0

    press(reread, "Change 1 call")
    press(page.get_by_role("dialog"), "Change 1 call")

    expect(fact(reread, "Changed")).to_have_text("1")
    server.await_summary(metTotal=1, unmetTotal=1)
