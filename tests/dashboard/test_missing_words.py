from playwright.sync_api import expect

from tests.dashboard.steps import rows
from tests.support.samples import report

UNHEARD = [{"role": "user", "content": [{"type": "input_audio"}]}, {"role": "assistant", "content": "Which day?"}]


def test_an_agents_page_counts_the_calls_that_lack_words_and_each_says_why(visit, server, agent):
    server.send(*(report(f"{agent}-{n}") | {"agent_id": agent, "messages": UNHEARD} for n in range(2)))
    for n in range(2):
        server.await_session(f"{agent}-{n}", "NO_TRANSCRIPT")

    page = visit(server, f"/agents/{agent}")

    notice = page.get_by_role("note").filter(has_text="2 calls not judged")
    expect(notice).to_contain_text("input audio transcription")
    notice.get_by_role("link", name="See all calls with no transcript").click()
    rows(page, "Calls").first.click()
    expect(page.get_by_role("note").filter(has_text="incomplete")).to_contain_text("input audio transcription")
    expect(page.get_by_role("list", name="Transcript")).to_contain_text("Which day?")
