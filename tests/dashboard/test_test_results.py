from playwright.sync_api import expect

from tests.cli.commands import run
from tests.dashboard.steps import follow, rows
from tests.shipping.runs import meeting, settle, simulated
from tests.support.samples import report


def test_a_draft_shows_its_test_results(server, visit, agent):
    draft, goals = "v2/<b>draft</b>", ("refund", "greeting")
    runs = {"v1": meeting(16, 20), "other": meeting(7, 20), draft: meeting(7, 20)}
    real = [report(f"{agent}-real", "YES", agent=agent)]
    settle(server, real, *(simulated(agent, version, says, goals=goals) for version, says in runs.items()))

    page = visit(server, f"/agents/{agent}/versions")
    listed = rows(page, "Tested versions").filter(has_text=draft)
    expect(listed).to_contain_text(f"{draft}Draft")
    expect(listed).to_contain_text("35.0%")
    listed.get_by_role("link").first.click()

    expect(page.get_by_role("alert")).to_have_text(f"Failed: {draft} fails on “greeting”, “refund”.")
    expect(rows(page, "Goals and monitors").last).to_contain_text("80.0% of 2035.0% of 20-45.0 points0.004")
    expect(rows(page, "Scenarios that got worse")).to_have_count(18)
    follow(rows(page, "Scenarios that got worse").first, "s10")
    expect(page.get_by_role("dialog")).to_contain_text("No REF")
    page.keyboard.press("Escape")
    page.get_by_label("Baseline", exact=True).select_option("other")
    expect(page.get_by_role("note")).to_contain_text(f"Passed: {draft} is not clearly worse than other.")

    done = run(server, "check", "--agent", agent, "--candidate", draft, "--floor", "refund=90%", "--calls", 20)
    page.goto(done.stdout.split()[-1])
    expect(rows(page, "Goals and monitors").last).to_contain_text("It is at 35.0%, under its floor of 90.0%.")
    expect(page.get_by_role("note")).to_contain_text("the limits and filters that aftercall check was run with.")
