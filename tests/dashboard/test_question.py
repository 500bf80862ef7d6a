"""From an empty store to an answer on one screen."""

import re
from random import Random

from playwright.sync_api import expect

from tests.dashboard.steps import card, follow, press, rows
from tests.support.samples import report
from tests.support.waiting import until


def week_of_calls():
    """v2 books more Spanish inbound calls, and fewer of the rest. All its replies are 600 ms slower."""
    random = Random(1)
    for number in range(640):
        version, language = ("v1", "v2")[number % 2], ("es", "es", "es", "en")[number // 2 % 4]
        direction = "inbound" if number // 8 % 4 else "outbound"
        call = report(f"c{number}", version=version, goals=(), started_ago=random.uniform(60, 6 * 86400))
        call["metadata"] = {"language": language, "direction": direction}
        call["messages"][1]["latency_ms"] = random.randint(500, 1100) + 600 * (version == "v2")
        is_asked_about = (language, direction) == ("es", "inbound")
        booked = random.random() < (0.7 if is_asked_about == (version == "v2") else 0.3)
        yield call, {"session_id": call["id"], "name": "booked", "value": booked}


def test_did_v2_raise_real_bookings_for_spanish_inbound_calls_without_slowing_replies(visit, serve):
    server = serve()
    calls, outcomes = zip(*week_of_calls(), strict=True)
    server.send(*calls)
    assert server.http("/v1/outcomes", outcomes).status == 200
    booked = '{ measure(measure: {outcomeName: "booked"}) { summary { count } } }'
    until(lambda: server.gql(booked)["summary"]["count"] == len(calls), 90)
    page = visit(server, "/experiments")

    follow(page, "New experiment")
    page.get_by_label("Name").fill("Spanish bookings")
    for side, version in (("A", "v1"), ("B", "v2")):
        arm = card(page, f"Arm {side}")
        arm.get_by_label("Label").fill(version)
        arm.get_by_label("Agent 1").select_option("support")
        arm.get_by_role("checkbox", name=version).check()
    for key, value in (("language", "es"), ("direction", "inbound")):
        press(page, "Dimension")
        picker = page.get_by_role("dialog")
        press(picker, key)
        picker.get_by_role("checkbox", name=value).first.check()
        press(picker, "Apply")
        expect(picker).to_have_count(0)
    page.get_by_role("checkbox", name="booked").check()
    page.get_by_role("checkbox", name="Reply latency").check()
    page.get_by_role("combobox", name="Primary measure").select_option(label="booked")
    page.get_by_role("radio", name="Earlier").check()
    press(page, "Create experiment")

    expect(card(page, "Decision")).to_contain_text("trade-off")
    bookings, latency = rows(page, "Results").first, rows(page, "Results").last
    expect(bookings).to_contain_text("v2 is ahead")
    expect(latency).to_contain_text("v1 is ahead")
    expect(latency).to_contain_text("180 measured")
    expect(latency.locator(".interval strong")).to_have_text(re.compile(r"^\+[56]\d\d ms$"))
