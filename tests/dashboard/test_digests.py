from playwright.sync_api import expect

from tests.dashboard.steps import calls, card, fact, follow, press, rows, send_judged


def test_a_digest_is_previewed_set_up_sent_changed_and_deleted(visit, server, receiver, agent):
    send_judged(server, calls(agent, 3, "YES", started_ago=2 * 86_400))
    page = visit(server, "/digests", timezone_id="Europe/Madrid")
    follow(page, "New digest")
    page.get_by_label("Name").fill(agent)
    page.get_by_role("combobox", name="Day").select_option("Friday")
    page.get_by_role("radio", name="Chosen agents").check()
    page.get_by_role("checkbox", name=agent).check()
    expect(card(page, "Preview")).to_contain_text(f"{agent}: 3 calls (was 0). refund 3 of 3")
    page.get_by_label("Webhook URL").fill(receiver.url)
    press(page, "Create digest")

    expect(page.get_by_text("whsec_")).to_be_visible()
    expect(page.get_by_text("Fridays at 09:00, Europe/Madrid")).to_be_visible()
    press(page, "Send now")
    expect(fact(page, "Last on request")).to_contain_text("Delivered")
    assert "refund 3 of 3" in receiver.await_taken(1)[0]["blocks"][1]["text"]["text"]

    follow(page, "Edit")
    page.get_by_role("combobox", name="Hour").select_option("00:00")
    page.get_by_role("radio", name="All agents").check()
    press(page, "Save digest")
    expect(page.get_by_text("Fridays at 00:00, Europe/Madrid")).to_be_visible()
    expect(fact(page, "Agents")).to_have_text("All")
    expect(page.get_by_text("whsec_")).to_have_count(0)
    press(page, "Turn off")
    expect(fact(page, "Next")).to_have_text("It is turned off.")

    page.goto("/digests")
    rows(page, "Digests").get_by_text(agent).click()
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No digests yet")).to_be_visible()
