"""Experiments and monitors say no more than their calls show."""

from playwright.sync_api import expect

from tests.dashboard.steps import calls, card, clear_lead, figure, follow, press, rows, send_judged
from tests.support.api import add_experiment, add_monitor, experiment_input, mutate, version_ids
from tests.support.samples import report

LONG = "A prompt that reads the amount back before it refunds " * 3
PHONE = {"width": 390, "height": 800}


def listed(page, name):
    page.goto("/experiments")
    return rows(page, "Experiments").filter(has_text=name).locator(".standing .chip")


def test_before_and_after_is_worded_and_coloured_apart_from_a_win(visit, server, agent):
    def on(day, n):
        says, version = ("YES", "v2") if day < 5 else ("No", "v1")
        return report(f"{agent}-{day}-{n}", says, agent=agent, version=version, started_ago=(day + 1) * 86_400)

    send_judged(server, [on(day, n) for day in range(10) for n in range(5)])
    id = add_experiment(server, agent, name=agent, goalNames=["refund"], primary={"goalName": "refund"})
    page = visit(server, f"/experiments/{id}")

    expect(rows(page, "Results").locator(".chip.info")).to_have_text("Higher since the change")
    expect(card(page, "Decision")).to_contain_text("Adopt B: “refund” is 100.0 points higher since the change.")
    expect(page.locator(".results, .decision").locator(".good, .winner, .decided-good")).to_have_count(0)
    expect(listed(page, agent)).to_have_text("Adopt B (before and after)")
    mutate(server, "experimentUpdate", id=id, input={"primary": None})
    expect(listed(page, agent)).to_have_text("Higher since the change")


def test_other_agents_win_once_they_share_calls_with_a_caveat_that_a_long_label_cannot_hide(visit, server, agent):
    other = f"{agent}-b"
    send_judged(server, calls(agent, 25))
    send_judged(server, [*calls(other, 24, "YES"), *calls(other, 1, "YES!", started_ago=90)])
    given = experiment_input(*([version_ids(server, id)["v1"]] for id in (agent, other)), goalNames=["refund"])
    given["armB"]["label"] = LONG
    id = mutate(server, "experimentCreate", "experiment { id }", input=given | {"name": agent})["id"]
    page = visit(server, f"/experiments/{id}", viewport=PHONE)

    expect(rows(page, "Results")).to_contain_text("Winner withheld")
    follow(page, "Edit the setup")
    page.get_by_role("checkbox", name="Calls are split between these agents at random").check()
    press(page, "Save experiment")

    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 1400})
        expect(rows(page, "Results").get_by_text("is ahead, with caveats")).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size(PHONE)
    expect(listed(page, agent)).to_have_class("chip warn")
    expect(listed(page, agent).get_by_text("is ahead, with caveats")).to_be_in_viewport(ratio=0.99)


def test_compare_results_opens_on_calls_and_rows_and_leads_to_a_decision(visit, server, agent):
    add_monitor(server, agent, name=f"Upset {agent}")
    send_judged(server, clear_lead(agent))
    page = visit(server, f"/agents/{agent}/versions")

    follow(page, "Compare results")
    page.get_by_label("Name").fill(agent)
    page.get_by_role("checkbox", name=f"Upset {agent}").check()
    page.get_by_label("Primary measure").select_option(f"Upset {agent}")
    press(page, "Create experiment")

    expect(card(page, "Decision")).to_contain_text("Keep A: it is ahead by 100.0 points")
    expect(card(page, "Decision").get_by_role("listitem")).to_have_text("refund: B is no worse.")
    follow(page, "Edit")
    page.get_by_label("Primary measure").select_option("refund")
    press(page, "Save experiment")
    expect(card(page, "Decision")).to_contain_text("A trade-off: B is ahead by 100.0 points on “refund”")
    expect(card(page, "History")).to_contain_text(f"changed from the monitor “Upset {agent}” to the goal “refund”.")


def test_an_arms_count_opens_its_calls(visit, server, agent):
    send_judged(server, [*calls(agent, 2, "YES", "v1"), *calls(agent, 3, "YES", "v2")])
    page = visit(server, f"/agents/{agent}/versions")
    follow(page, "Compare results")
    page.get_by_label("Name").fill(agent)
    press(page, "Create experiment")

    for count in (2, 3):
        follow(page.get_by_label("Setup"), f"{count} calls")
        expect(page.get_by_role("region", name="Calls of").locator("tbody tr")).to_have_count(count)


def test_estimate_works_in_each_rows_own_units_and_sentences_round_as_the_table_does(visit, server, agent):
    score = add_monitor(server, agent, "SCORE", scaleMin=0, scaleMax=100)
    send_judged(server, [*calls(agent, 23, "YES"), *calls(agent, 57), *calls(agent, 20, version="v2")])
    id = add_experiment(server, agent, monitorIds=[score], goalNames=["refund"])
    page = visit(server, f"/experiments/{id}?row={score}")

    press(page, "Estimate")
    expect(card(page, "What it means for score").get_by_role("status")).to_contain_text("more calls per arm")
    goal = rows(page, "Results").filter(has_text="refund")
    goal.click()
    meaning = card(page, "What it means for refund")
    expect(goal).to_contain_text("28.8%")
    expect(goal).to_contain_text("−28.8 pts")
    expect(meaning).to_contain_text("The rate is 28.8% for A")
    goal.get_by_text("20 judged").click()
    expect(rows(page, "Calls")).to_have_count(10)
    expect(card(page, "Calls behind refund").get_by_label("Outcome").locator(":checked")).to_have_text("All judged")
    meaning.get_by_label("To find a gap of").fill("60")
    press(page, "Estimate")
    expect(meaning.get_by_role("alert")).to_have_text("Give a gap over 0 and up to 50 points.")


def test_coverage_is_not_called_full_with_an_empty_arm_and_an_archived_monitor_is_not_offered(visit, server, agent):
    send_judged(server, [*calls(agent, 2), *calls(agent, 2, version="v2", goals=("other",))])
    id = add_experiment(server, agent, goalNames=["refund"])
    page = visit(server, f"/experiments/{id}")
    expect(page.get_by_role("note").first).to_have_text("No call of B is eligible for refund.")

    monitor = add_monitor(server, agent)
    mutate(server, "experimentUpdate", id=id, input={"monitorIds": [monitor], "goalNames": []})
    mutate(server, "monitorArchive", id=monitor)
    page.reload()

    expect(rows(page, "Results")).to_contain_text("Archived")
    expect(page.get_by_role("note").first).to_contain_text("Nothing more is judged for a monitor that is off")
    expect(page.get_by_role("button", name="Evaluate missing calls")).to_have_count(0)
    expect(card(page, "History")).to_contain_text("Added the monitor “flag”.")
    expect(card(page, "History")).to_contain_text("Removed the goal “refund”.")


def test_a_new_scale_names_what_it_touches_and_leaves_old_scores_on_theirs(visit, server, agent, receiver):
    monitor = add_monitor(server, agent, "SCORE")
    send_judged(server, [*calls(agent, 1, "SCORE5"), *calls(agent, 1, "SCORE5", "v2")])
    running, done = (add_experiment(server, agent, name=name, monitorIds=[monitor]) for name in ("Live", "Done"))
    mutate(server, "experimentConclude", id=done)
    alert = {"name": "Low scores", "monitorId": monitor, "below": 2, "windowMinutes": 60, "minCalls": 1000}
    mutate(server, "alertCreate", input=alert | {"webhookUrl": receiver.url})
    page = visit(server, f"/monitors/{monitor}/edit")

    expect(page.get_by_role("note").get_by_role("link")).to_have_text(["Live", "Low scores", "Done"])
    page.get_by_label("Best score").fill("10")
    press(page, "Save monitor")
    expect(figure(page, "Judged")).to_have_text("0%")

    page.goto(f"/experiments/{running}")
    expect(rows(page, "Results")).to_contain_text("Definition changed")
    page.goto(f"/experiments/{done}?outcome=GOOD")
    expect(card(page, "What it means for score")).to_contain_text("This row keeps the earlier definition.")
    expect(rows(page, "Calls")).to_contain_text("5 of 5")
    rows(page, "Calls").get_by_role("link").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("5 of 5")


def test_a_monitors_headline_is_over_its_judged_calls(visit, server, agent):
    send_judged(server, calls(agent, 8, "Earlier"))
    monitor = add_monitor(server, agent)
    server.send(*calls(agent, 1, "YES"), *calls(agent, 1))
    server.await_summary(agent, sessionsTotal=10)

    page = visit(server, f"/monitors/{monitor}")

    expect(figure(page, "Affected rate")).to_have_text("50.0%")
    expect(page.get_by_text("1 of 2 judged calls, and 10.0% of all calls")).to_be_visible()
