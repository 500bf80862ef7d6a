from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.dashboard.steps import calls, card, clear_lead, fact, figure, follow, press, rows, send_judged
from tests.support.api import add_experiment, add_monitor, look_up


def last_part(page):
    return urlsplit(page.url).path.rpartition("/")[2]


def test_a_monitor_is_tried_created_evaluated_and_reworded(visit, server, agent):
    send_judged(server, [*calls(agent, 1, "YES", started_ago=40), *calls(agent, 3)])
    page = visit(server, "/monitors")

    follow(page, "New monitor")
    page.get_by_label("Name").fill("Upset caller")
    page.get_by_label("The problem to flag").fill("The caller is upset.")
    page.get_by_role("radio", name="Chosen agents").check()
    press(page, "Create monitor")
    expect(page.get_by_role("alert")).to_contain_text("Choose at least one agent")
    page.get_by_role("checkbox", name=agent).check()
    expect(card(page, "Try on a call")).to_contain_text(f"REF{agent}-v1-YES-0;")
    press(page, "Try it")
    expect(card(page, "Try on a call").get_by_role("status")).to_contain_text("Flagged")
    press(page, "Create monitor")

    press(page, "Evaluate missing calls")
    press(page, "Judge 4 calls")
    expect(figure(page, "Affected rate")).to_have_text("25.0%")
    expect(rows(page, "Calls")).to_have_count(1)

    follow(page, "Edit")
    page.get_by_label("The problem to flag").fill("The caller is angry.")
    expect(page.get_by_text("Saving makes revision 2")).to_be_visible()
    press(page, "Save monitor")
    expect(figure(page, "Judged")).to_have_text("0%")
    page.get_by_label("Outcome").select_option("Not judged")
    expect(rows(page, "Calls").locator(".remark")).to_have_text(["Not judged"] * 4)
    press(page, "Archive")
    press(page.get_by_role("dialog"), "Archive")
    expect(page.get_by_text("Archived", exact=True)).to_be_visible()
    saved = look_up(server, "monitor", last_part(page), "name agentIds revision instructions")
    assert saved == {"name": "Upset caller", "agentIds": [agent], "revision": 2, "instructions": "The caller is angry."}


def test_the_trial_says_when_it_cannot_list_calls(visit, server):
    page = visit(server, "/monitors", expected="net::ERR_")
    expect(page.get_by_role("link", name="New monitor")).to_be_visible()
    page.route("/graphql", lambda route: route.abort())

    follow(page, "New monitor")

    expect(card(page, "Try on a call").get_by_role("alert")).to_have_text("The server cannot be reached.")


def test_a_rule_keeps_only_the_fields_of_its_last_kind(visit, server, agent):
    send_judged(server, calls(agent, 1))
    page = visit(server, "/monitors/new")

    page.get_by_label("Name").fill("Long call")
    page.get_by_role("radio", name="Score").check()
    page.get_by_label("How to score").fill("Left over.")
    page.get_by_role("radio", name="Rule").check()
    page.get_by_label("Phrases").fill("left over")
    page.get_by_label("Flag a call when").select_option("The call is too long")
    page.get_by_label("Limit in seconds").press_sequentially("12.05")
    page.get_by_role("radio", name="Chosen agents").check()
    page.get_by_role("checkbox", name=agent).check()
    press(page, "Create monitor")

    expect(page.locator(".about")).to_have_text("The call lasts over 12.05 s")
    saved = look_up(server, "monitor", last_part(page), "instructions rule { phrases }")
    assert saved == {"instructions": None, "rule": {"phrases": []}}


def test_an_experiment_is_created_evaluated_concluded_reopened_and_deleted(visit, server, model, agent):
    send_judged(server, clear_lead(agent))
    add_monitor(server, agent, name=f"Upset {agent}")
    page = visit(server, "/experiments", timezone_id="Asia/Kolkata")

    follow(page, "New experiment")
    page.get_by_label("Name").fill("Kinder prompt")
    for side, label, version in (("A", "Old", "v1"), ("B", "New", "v2")):
        arm = card(page, f"Arm {side}")
        arm.get_by_label("Label").fill(label)
        arm.get_by_label("Agent 1").select_option(agent)
        arm.get_by_role("checkbox", name=version).check()
    expect(card(page, "Arm B").get_by_role("checkbox", name="v1 In arm A")).to_be_disabled()
    page.get_by_role("checkbox", name="refund").check()
    page.get_by_role("checkbox", name=f"Upset {agent}").check()
    page.get_by_role("radio", name="Earlier").check()
    press(page, "Create experiment")

    flag, goal = rows(page, "Results").first, rows(page, "Results").last
    expect(goal).to_contain_text("New is ahead")
    expect(goal).to_contain_text("+100.0 pts")
    expect(goal).to_contain_text("p < 0.001")
    expect(goal.get_by_role("img", name="95% interval")).to_be_visible()
    expect(flag).to_contain_text("Needs 20 judged calls on each side")
    expect(page.get_by_role("note").first).to_contain_text("coverage is 0%. 50 calls are unjudged.")
    id = last_part(page)
    goal.get_by_role("link").first.focus()
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    press(page, "Estimate")
    expect(card(page, f"What it means for Upset {agent}").get_by_role("status")).to_contain_text("more calls per arm")

    model.requests.clear()
    model.script = lambda request: model.hang()
    press(page, "Evaluate missing calls")
    expect(fact(page, "Judge runs")).to_have_text("50")
    assert model.calls == []
    press(page, "Judge 50 calls")
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuemax", "50")
    model.released.set()
    expect(page.get_by_text("The judge has answered every question")).to_be_visible()
    expect(flag).to_contain_text("Old is ahead")

    press(page, "Conclude")
    press(page, "Conclude now")
    expect(card(page, "History")).to_contain_text("refund: New is ahead by 100.0 points")
    press(page, "Reopen")
    press(page, "Reopen now")
    expect(page.get_by_text("Running", exact=True)).to_be_visible()

    before = look_up(server, "experiment", id, "startsAt changes { description }")
    follow(page, "Edit")
    page.get_by_label("Description").fill("It apologises first.")
    press(page, "Save experiment")
    expect(page.locator(".about")).to_have_text("It apologises first.")
    assert look_up(server, "experiment", id, "startsAt changes { description }") == before

    press(page, "Delete")
    press(page, "Delete experiment")
    expect(page).to_have_url("/experiments")
    assert look_up(server, "experiment", id, "id") is None


def test_another_row_opens_on_its_own_failures(visit, server, agent):
    monitor = add_monitor(server, agent)
    send_judged(server, [*calls(agent, 1), *calls(agent, 1, version="v2")])
    experiment = add_experiment(server, agent, monitorIds=[monitor], goalNames=["refund"])
    page = visit(server, f"/experiments/{experiment}?row={monitor}&outcome=UNJUDGED")

    rows(page, "Results").filter(has_text="refund").click()

    expect(card(page, "Calls behind refund").get_by_label("Outcome").locator(":checked")).to_have_text("Unmet")
    expect(rows(page, "Calls")).to_have_count(1)
