"""Steps that several walks through the dashboard share."""

from playwright.sync_api import expect

from tests.support.samples import report


def calls(agent, count, says="Hello", version="v1", **more):
    return [report(f"{agent}-{version}-{says}-{n}", says, agent=agent, version=version, **more) for n in range(count)]


def clear_lead(agent):
    """Only v2 says YES. The versions take turns, and v1 came first."""
    turns = [("Hello", "v1"), ("YES", "v2")] * 25
    return [
        report(f"{agent}-{n}", says, agent=agent, version=version, started_ago=110 - n)
        for n, (says, version) in enumerate(turns)
    ]


def send_judged(server, reports):
    """One agent's first calls."""
    server.send(*reports)
    server.await_summary(reports[0]["agent_id"], 90, sessionsTotal=len(reports))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def figure(page, label):
    return page.locator(".stat", has=page.locator("dt").get_by_text(label, exact=True)).locator(".figure")


def fact(within, name):
    return within.locator(f'dt:text-is("{name}") + dd')


def await_loaded(page):
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
