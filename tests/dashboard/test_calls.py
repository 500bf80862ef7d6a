import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import await_loaded, calls, card, fact, figure, follow, press, rows, send_judged
from tests.support.api import add_monitor, look_up, version_ids
from tests.support.judge import completion, error
from tests.support.samples import PROTOBUF, report, span, traces

HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script><b id="markup">&amp;</b>'


def answering(**changes):
    def script(request):
        verdicts = {key: verdict | changes for key, verdict in json.loads(request.answer()).items()}
        return 200, completion(json.dumps(verdicts))

    return script


def test_a_failed_goal_is_read_down_to_its_turn(visit, server, model, agent):
    model.script = answering(turns=[2])
    add_monitor(server, agent, name="Upset")
    send_judged(server, [*calls(agent, 3, "YES"), *calls(agent, 1, "Nope")])
    page = visit(server, f"/agents/{agent}")

    follow(page, "Conversation Goals")
    expect(figure(page, "Completion rate")).to_have_text("75.0%")
    expect(page.get_by_role("link", name="refund: met")).to_have_count(3)
    page.get_by_label("Verdict").select_option("Unmet")
    expect(rows(page, "Calls")).to_have_count(1)
    follow(page, "refund: unmet")

    verdict = page.get_by_role("article", name="refund")
    expect(verdict).to_contain_text("The refund is done")
    expect(verdict.locator(".went-wrong")).to_contain_text("Scripted failure.")
    expect(verdict.get_by_text("Scripted", exact=True)).to_be_visible()
    expect(page.locator(".turn.cited p")).to_have_text(["All right."])
    page.get_by_role("article", name="Upset").click()
    page.reload()
    expect(page.get_by_role("button", name="Upset Clear")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"/agents/{agent}/goals?verdict=unmet")
    expect(page.get_by_text("Scripted judge.")).to_be_visible()


def test_hostile_text_stays_text(visit, server, model):
    agent, model.script = f"a/b?c#%41 {HOSTILE}", answering(reasoning=HOSTILE, what_went_wrong=HOSTILE)
    tool = {"id": "1", "type": "function", "function": {"name": HOSTILE, "arguments": json.dumps({"a": HOSTILE})}}
    messages = [
        {"role": "system", "content": HOSTILE},
        {"role": "user", "content": HOSTILE},
        {"role": "assistant", "tool_calls": [tool]},
        {"role": "tool", "tool_call_id": "1", "content": HOSTILE * 100},
    ]
    send_judged(server, [report(HOSTILE, agent=agent, version=HOSTILE, goals=[HOSTILE], messages=messages)])
    page = visit(server, f"/agents/{quote(agent, safe='')}", viewport={"width": 390, "height": 800})

    expect(page.locator("h1")).to_have_text(agent)
    rows(page, "Goals").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    rows(page, "Calls").click()
    expect(page.locator(".turn.user p")).to_have_text(HOSTILE)
    page.get_by_role("button", name=re.compile("Show all")).click()
    expect(page.locator("dl.tool dd").last).to_have_text(HOSTILE * 100)
    expect(page.locator(".went-wrong")).to_contain_text(HOSTILE)
    expect(page.locator("#markup, main img, dialog img")).to_have_count(0)
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth <= innerWidth]") == [None, True]


@pytest.mark.parametrize("name", ["..", "~."])
def test_an_id_of_dots_has_an_address(visit, server, agent, name):
    send_judged(server, calls(agent, 1, goals=[name]))
    page = visit(server, f"/agents/{agent}/goals")

    rows(page, "Goals").click()
    page.reload()

    expect(page.locator("h1")).to_have_text(name)
    expect(rows(page, "Calls")).to_have_count(1)


def test_calls_are_searched_paged_and_walked_from_the_keyboard(visit, server, agent):
    recent = [report(f"{agent}-{n}", agent=agent, goals=(), started_ago=100 + n) for n in range(52)]
    server.send(*recent, report(f"{agent}-old", "Marmalade", agent=agent, goals=(), started_ago=40 * 86_400))
    server.await_summary(agent, sessionCount=53)
    page = visit(server, "/judging")

    await_loaded(page)
    page.keyboard.press("Control+k")
    page.get_by_role("combobox", name="Go to").fill(agent)
    expect(page.get_by_role("option", selected=True).filter(has_text=agent)).to_contain_text("Agent")
    page.keyboard.press("Enter")
    follow(page.get_by_role("navigation", name="Agent"), "Calls")
    expect(rows(page, "Calls")).to_have_count(50)
    press(page, "Next")
    expect(rows(page, "Calls")).to_have_count(2)

    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name=f"Call {agent}-50")).to_be_visible()
    page.keyboard.press("j")
    expect(page.get_by_role("dialog")).to_contain_text(f"REF{agent}-51;")
    page.keyboard.press("Escape")
    expect(rows(page, "Calls").last.locator(".row-link")).to_be_focused()

    page.keyboard.press("/")
    page.keyboard.type("marmalade\n")
    follow(page, "Show all time")
    expect(rows(page, "Calls")).to_contain_text([f"{agent}-old"])
    page.go_back()
    expect(page.get_by_text("No calls match")).to_be_visible()


def test_two_prompts_are_compared(visit, server, agent):
    def call(version, prompt, age):
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": "Hello"}]
        return report(f"{agent}-{version}", agent=agent, version=version, messages=messages, started_ago=age)

    send_judged(
        server, [call("v1", "Be kind.\nOffer credit first.", 900), call("v2", "Be kind.\r\nOffer cash first.", 60)]
    )
    page = visit(server, f"/agents/{agent}/versions")

    expect(page.locator(".diff > div")).to_have_text(["Be kind."])
    expect(page.locator(".diff del mark")).to_have_text(["credit"])
    expect(page.locator(".diff ins mark")).to_have_text(["cash"])
    follow(page, "Compare results")
    expect(card(page, "Arm B").get_by_role("checkbox", name="v2")).to_be_checked()


def test_a_version_from_a_later_page_is_not_shown_as_following_the_newest(visit, server, agent):
    send_judged(server, [calls(agent, 1, version=f"v{n}", started_ago=900 - n)[0] for n in range(21)])
    page = visit(server, f"/agents/{agent}/versions?b={version_ids(server, agent)['v0']}")

    expect(card(page, "System prompt").get_by_label("Old version").locator(":checked")).to_have_text("v0")


def test_a_link_to_a_calls_tab_shows_that_tab_on_a_phone(visit, server, agent):
    send_judged(server, [report(agent, agent=agent, goals=list("abcdef"))])
    page = visit(server, f"/calls?call={agent}&view=details", viewport={"width": 360, "height": 740})

    expect(fact(page, "Framework")).to_be_in_viewport()
    page.goto(f"/calls?call={agent}&view=mistyped")
    expect(page.get_by_role("list", name="Transcript")).to_be_visible()


def test_goals_are_set_on_an_agent(visit, server, agent):
    send_judged(server, calls(agent, 1))
    page = visit(server, f"/agents/{agent}/goals")

    press(page, "Edit agent's goals")
    press(page, "Add a goal")
    for number in (1, 2):
        page.get_by_label(f"Name of goal {number}").fill("greeting")
        page.get_by_label(f"Description of goal {number}").fill(f"Wording {number}")
    press(page, "Save goals")
    expect(page.get_by_role("alert")).to_be_visible()
    press(page, "Remove goal 1")
    press(page, "Save goals")

    expect(page.get_by_role("dialog")).to_have_count(0)
    goals = look_up(server, "agent", agent, "goals { name description }")["goals"]
    assert goals == [{"name": "greeting", "description": "Wording 2"}]


def test_failed_calls_are_retried_after_a_preview(visit, server, model, agent):
    model.script = lambda request: request.call and error(400)
    server.send(*calls(agent, 2, "YES"))
    server.await_summary(agent, 60, sessionsFailed=2)
    model.script = lambda request: None
    page = visit(server, f"/agents/{agent}/goals")

    expect(figure(page, "Failed")).to_have_text("2")
    press(page, "Retry failed calls")
    press(page, "Judge 2 calls")

    expect(figure(page, "Completion rate")).to_have_text("100%")


def test_spans_nest_under_their_parents_even_when_some_are_their_own_ancestors(visit, server, agent):
    def part(name, parent, at, **attributes):
        return span(name, {"session.id": agent, **attributes}, trace=agent, parent=parent, at=at)

    spans = [part("root", None, 0), part("ping", "pong", 1), part("pong", "ping", 2), part("child", "root", 3, x="y")]
    assert server.http("/v1/traces", traces(*spans), PROTOBUF).status == 200
    send_judged(server, [report(agent, agent=agent)])
    page = visit(server, f"/calls?call={agent}&view=spans")

    expect(page.locator(".span-name")).to_have_text(["root", "child", "ping", "pong"])
    page.get_by_role("button", name="child").click()
    expect(fact(page, "x")).to_have_text("y")


def test_a_recording_plays_and_its_call_is_erased(visit, server):
    folder = Path(__file__).parents[1] / "fixtures" / "wire" / "livekit-python-voice"
    id = json.loads((folder / "expected.json").read_text())["session_id"]
    server.replay(folder)
    server.await_session(id)
    page = visit(server, f"/calls?range=all&q={id}&call={id}")

    press(page, "Play recording")
    expect(page.locator("audio")).to_have_js_property("readyState", 4)
    assert page.locator("audio").evaluate("audio => audio.duration") > 1
    follow(page, "Details")
    press(page, "Erase call")
    page.keyboard.press("Escape")
    press(page, "Erase call")
    press(page, "Erase for good")

    expect(page.get_by_text("No calls match")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert server.session(id) == {}
