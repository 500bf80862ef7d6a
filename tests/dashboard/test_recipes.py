from urllib.parse import quote

from playwright.sync_api import expect

from tests.recipes.manual import ADDRESS, COMMON_START, RECIPES


def test_the_connect_page_has_the_manuals_recipes(visit, server):
    assert len(RECIPES) == 7
    page = visit(server, "/connect")
    for title, recipe in RECIPES.items():
        page.goto(f"/connect?client={quote(title)}")
        expect(page.locator("pre")).to_have_count(2)
        program = f"{COMMON_START.replace(ADDRESS, server.url)}\n\n\n{recipe['python']}"
        assert page.locator("pre").all_text_contents() == [recipe["sh"], program]
