"""Two people on one form, lost replies, and text that must not be lost."""

from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, calls, press, rows, send_judged
from tests.service.operations import submit
from tests.support.api import add_experiment, add_monitor, look_up, mutate

RULE = {"name": "Watch", "windowMinutes": 60, "minCalls": 1}


def conflict(page):
    return page.locator(".conflict")


def review_of(server, id):
    (goal,) = look_up(server, "session", id, "goals { verdict { review { value note drawn } } }")["goals"]
    return goal["verdict"]["review"]


def test_two_people_edit_an_agents_goals_and_both_edits_stay(visit, server, agent):
    send_judged(server, calls(agent, 1))
    first, second = (visit(server, f"/agents/{agent}/goals") for _ in "12")
    for page, name in ((first, "polite"), (second, "brief")):
        page.get_by_role("button", name="Edit agent's goals").click()
        page.get_by_label("Name of goal 1").fill(name)
        page.get_by_label("Description of goal 1").fill(f"The agent is {name}")
    press(first, "Save goals")
    expect(first.get_by_role("dialog")).to_have_count(0)

    press(second, "Save goals")
    expect(conflict(second)).to_contain_text("The agent is polite")
    press(second, "Save goals")

    expect(second.get_by_role("dialog")).to_have_count(0)
    assert look_up(server, "agent", agent, "goals { name }") == {"goals": [{"name": "polite"}, {"name": "brief"}]}
    first.get_by_role("button", name="Edit agent's goals").click()
    expect(first.get_by_label("Name of goal 2")).to_have_value("brief")


def test_renaming_a_monitor_does_not_undo_a_colleagues_rewording(visit, server, agent):
    monitor = add_monitor(server, agent)
    first, second = (visit(server, f"/monitors/{monitor}/edit") for _ in "12")
    second.get_by_label("Name").fill("Renamed")
    first.get_by_label("The problem to flag").fill("The caller shouts.")
    press(first, "Save monitor")
    expect(first.locator(".about")).to_have_text("The caller shouts.")

    press(second, "Save monitor")
    expect(conflict(second).locator("del")).to_have_text("The caller is upset.")
    expect(conflict(second).locator("ins")).to_have_text("The caller shouts.")
    press(second, "Save monitor")

    expect(second.locator("h1")).to_have_text("Renamed")
    kept = look_up(server, "monitor", monitor, "revision instructions")
    assert kept == {"revision": 2, "instructions": "The caller shouts."}


def test_a_stale_experiment_shows_what_changed(visit, server, agent):
    send_judged(server, calls(agent, 1) + calls(agent, 1, version="v2"))
    experiment = add_experiment(server, agent, goalNames=["greeting"])
    page = visit(server, f"/experiments/{experiment}/edit")
    page.get_by_label("Name", exact=True).fill("Mine")
    mutate(server, "experimentUpdate", id=experiment, input={"goalNames": ["refund"]})

    press(page, "Save experiment")
    expect(conflict(page).locator("ins")).to_have_text("refund")
    press(page, "Save experiment")

    expect(page.locator("h1")).to_have_text("Mine")
    assert look_up(server, "experiment", experiment, "goalNames") == {"goalNames": ["refund"]}


def test_a_stale_alert_shows_what_changed_and_an_archived_monitor_stops_it(visit, server, agent, receiver):
    monitor = add_monitor(server, agent)
    rule = RULE | {"monitorId": monitor, "above": 0.5, "webhookUrl": receiver.url}
    alert = mutate(server, "alertCreate", "alert { id }", input=rule)["id"]
    send_judged(server, calls(agent, 1, "YES"))
    page = visit(server, f"/alerts/{alert}/edit")
    page.get_by_label("Name").fill("Mine")
    mutate(server, "alertUpdate", id=alert, input={"above": 0.25})
    mutate(server, "monitorArchive", id=monitor)

    press(page, "Save alert")
    expect(conflict(page).locator("ins")).to_contain_text("over 25.0%")
    expect(page.get_by_role("spinbutton", name="Limit")).to_have_value("25")
    press(page, "Save alert")

    expect(page.get_by_text("This alert cannot fire. Its monitor is archived.")).to_be_visible()
    expect(page.locator(".page-title")).to_contain_text("Not watching")
    mutate(server, "alertDelete", id=alert)


def test_choosing_another_agent_drops_a_goal_that_it_lacks(visit, server, agent):
    send_judged(server, calls(agent, 1))
    send_judged(server, calls(other := f"{agent}-other", 1, goals=["booking"]))
    page = visit(server, f"/alerts/new?agent={agent}&goal=refund")
    expect(page.get_by_role("combobox", name="Goal")).to_have_value("refund")

    page.get_by_role("combobox", name="Agent").select_option(other)

    expect(page.get_by_role("combobox", name="Goal").locator("option")).to_have_text(["Every goal", "booking"])


def test_a_lost_reply_and_a_second_press_make_one_monitor(visit, server, agent):
    def lose_reply(route):
        if "CreateMonitor" not in route.request.post_data or lost:
            return route.fallback()
        lost.append(route.fetch())
        return route.abort()

    lost, page = [], visit(server, "/monitors/new", expected="ERR_FAILED")
    page.route("**/graphql", lose_reply)
    page.get_by_label("Name").fill(agent)
    page.get_by_label("The problem to flag").fill("The caller shouts.")
    press(page, "Create monitor")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "Create monitor")

    expect(page.locator("h1")).to_have_text(agent)
    (made,) = [one for one in server.gql("{ monitors { nodes { id name } } }")["nodes"] if one["name"] == agent]
    mutate(server, "monitorArchive", id=made["id"])


def test_escape_asks_before_it_discards_and_a_colleagues_review_is_shown_first(visit, server, agent):
    (call,) = reports = calls(agent, 1)
    send_judged(server, reports)
    page = visit(server, f"/calls?call={call['id']}")
    press(page, "Disagree")
    page.get_by_label("Note").fill("Mine.")
    for _ in range(3):
        page.keyboard.press("Escape")
    press(page, "Keep editing")
    submit(server, call["id"], 0, note="Theirs.")

    press(page, "Save correction")

    expect(page.get_by_text("Someone else has answered “Unmet”: Theirs.")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("Mine.")
    page.keyboard.press("Escape")
    press(page, "Discard")
    expect(page.locator(".review")).to_contain_text("Theirs.")


def test_the_queue_keeps_a_correction_and_takes_back_a_skip(visit, server, agent):
    (call,) = reports = calls(agent, 1)
    send_judged(server, reports)
    submit(server, call["id"], 1, note="See turn 2.")
    page = visit(server, f"/review/agents/{agent}/refund")

    for answer in ("Skip", "Unmet"):
        press(page, answer)
        expect(page.get_by_text("No call is left to draw")).to_be_visible()
        assert review_of(server, call["id"])["note"] == "See turn 2."
        press(page, "Undo")
        expect(page.locator(".queue")).to_be_visible()

    assert review_of(server, call["id"]) == {"value": 1, "note": "See turn 2.", "drawn": False}


def test_the_queue_moves_on_past_a_colleagues_answer_and_an_erased_call(visit, server, agent):
    send_judged(server, calls(agent, 3))
    first, second = (visit(server, f"/review/agents/{agent}/refund") for _ in "12")

    def shown(page):
        await_loaded(page)
        return page.locator(".queue").get_attribute("aria-label").removeprefix("Call ")

    answered = shown(first)
    assert shown(second) == answered
    press(first, "Met")
    expect(first.get_by_text("You said met.")).to_be_visible()
    press(second, "Unmet")
    expect(second.get_by_text("Their answer stands.")).to_be_visible()
    assert review_of(server, answered)["value"] == 1

    mutate(server, "sessionErase", id=(erased := shown(second)))
    press(second, "Unmet")
    expect(second.get_by_text("no longer exists")).to_be_visible()
    last = shown(second)
    assert last not in (answered, erased)

    first.goto(f"/agents/{agent}/calls?call={last}")
    press(first, "Agree")
    expect(first.get_by_text("A person agrees")).to_be_visible()
    assert not review_of(server, last)["drawn"]
    expect(rows(first, "Calls")).to_have_count(2)
