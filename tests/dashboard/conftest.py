import re
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.receiver import Receiver
from tests.support.api import unique
from tests.support.judge import MODEL, ScriptedJudge
from tests.support.server import QuickServer

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Playwright keeps an event loop running in this thread, which must end before other tests start one.
@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need `chromium` on PATH."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def caching_browser(browser):
    """With the back/forward cache, which people have and Playwright turns off."""
    options = {"args": FLAGS, "ignore_default_args": ["--disable-back-forward-cache"]}
    with closing(browser.browser_type.launch(executable_path=shutil.which("chromium"), **options)) as launched:
        yield launched


@pytest.fixture(scope="package")
def shared_judge():
    with closing(ScriptedJudge()) as scripted:
        yield scripted


@pytest.fixture
def model(shared_judge):
    """The shared server's judge, with no history."""
    shared_judge.requests.clear()
    shared_judge.released.clear()
    yield shared_judge
    shared_judge.released.set()
    shared_judge.script = lambda request: None


@pytest.fixture(scope="package")
def server(tmp_path_factory, shared_judge, empty_store):
    folder = tmp_path_factory.mktemp("dashboard")
    shared = QuickServer(
        folder, empty_store=empty_store, judge=shared_judge, JUDGE_LLM_MODEL=MODEL, AFTERCALL_SWEEP_SECONDS=0.5
    )
    try:
        yield shared.start()
    finally:
        shared.kill()


@pytest.fixture
def receiver():
    with closing(Receiver()) as listening:
        yield listening


@pytest.fixture
def agent():
    return unique("agent")


# It asks for `serve` so that pages close before their server does.
@pytest.fixture
def visit(browser, serve):
    """Opens a page. The test fails if that page logs an error but the `expected` one, or asks any other server."""
    problems, contexts = [], []

    def open_page(server, path="/", expected=None, **options):
        def on_console(message):
            if message.type == "error" and not (expected and expected in message.text):
                problems.append(message.text)

        def refuse(route):
            problems.append(f"outside request: {route.request.url}")
            route.abort()

        context = browser.new_context(base_url=server.url, reduced_motion="reduce", **options)
        contexts.append(context)
        # Playwright matches a pattern by itself. With a function, every request would wait for this process.
        context.route(re.compile(rf"^(?!(blob:)?{re.escape(server.url)}/)"), refuse)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
