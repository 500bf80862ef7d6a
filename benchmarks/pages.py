"""How long the dashboard's pages wait for the API, on a large store."""

import json
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.harness import CACHE, cpu_seconds, percentile, show, timed
from benchmarks.history import DAYS, MONITOR_IDS
from benchmarks.loads import corpus
from tests.support.api import unique
from tests.support.samples import ago, report
from tests.support.server import Server

REPEATS = 20
BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
GOAL_RESULTS = """{ agent(id: "agent-0") { goalSummary { sessionsTotal metTotal unmetTotal }
  goalResults { nodes { id endedAt goals { name description verdict { met reasoning whatWentWrong } } } } } }"""
RESULTS = """query($id: ID!) { experiment(id: $id) { results { name verdict summary gap pValue
  armA { eligible judged value coverage } armB { eligible judged value coverage } } } }"""
BREAKDOWN = """query($agent: ID) { breakdown(measure: {goalName: "refund"}, by: "%s", agentId: $agent) {
  value count mean interval { low high } } }"""
STANDOUTS = 'query($agent: ID) { standouts(measure: {goalName: "refund"}, agentId: $agent) { key value gap } }'
OUTCOME = 'query($agent: ID) { measure(measure: {outcomeName: "booked"}) { %s } }'
ERASE_PREVIEW = 'query($ticket: String!) { dimensionErasePreview(key: "ticket", value: $ticket) }'
SEARCH = "query($filter: SessionFilter) { sessions(filter: $filter) { nodes { id } } }"
DRAW = "mutation($scope: ScopeInput!) { reviewDraw(scope: $scope) { session { id } } }"
SUBMIT = "mutation($i: ReviewSubmitInput!) { reviewSubmit(input: $i) { review { drawn } } }"
LABELS = """query($scope: ScopeInput!) { judgeAccuracy(scope: $scope) {
  saidYes { reviewedCount } saidNo { reviewedCount } } }"""
SUGGESTED_LABELS = 100
FILTERS = {
    "no filter": "",
    "real calls": "test=no",
    "one account": "account=account-7",
    "one language": "where=language%3Dlanguage-3",
    "one of 500 stores": "where=store%3Dstore-7",
    "an account and a language": "account=account-7&where=language%3Dlanguage-3",
}


def run(scale):
    with filled(round(100_000 * scale), agents=1) as server:
        measure("goal results, 100,000 calls on one agent, GraphQL", lambda: server.gql(GOAL_RESULTS), server)
        measure("the same, REST", lambda: server.http("/api/agents/agent-0/goal-results"), server)
    for calls, agents in ((round(1_000_000 * scale), 5), (round(10_000_000 * scale), 50)):
        with filled(calls, agents) as server:
            experiment = _experiment(server)
            what = f"{calls:,} calls: results of 2 × 20 versions, 5 monitors"
            measure(what, lambda id=experiment: server.gql(RESULTS, id=id), server)
            if agents == 50:
                measure_dimensions(server)
                measure_outcomes(server)
                measure_search(server)
                _review(server, {"goalName": "refund"}, agentId="agent-1")
                _review(server, {"monitorId": MONITOR_IDS[0]})
                _measure_pages(server, experiment)


def measure_dimensions(server, agent="agent-1"):
    queries = {
        "one agent's breakdown by language, 90 days": BREAKDOWN % "language",
        "the same by a key with a value for each call": BREAKDOWN % "ticket",
        "what stands out for one agent, 90 days": STANDOUTS,
        "counting the calls to erase by a value": ERASE_PREVIEW,
    }
    for what, query in queries.items():
        measure(what, lambda query=query: server.gql(query, agent=agent, ticket=unique()), server)


def dimensions(scale):
    """As many calls as one agent has in the largest store."""
    with filled(round(200_000 * scale), agents=1) as server:
        measure_dimensions(server, "agent-0")


def measure_outcomes(server, agent="agent-1"):
    queries = {
        "one agent's outcome by day, 90 days": OUTCOME % "summary(agentId: $agent) { mean days { day mean } }",
        "the same, beside each goal": OUTCOME % "byGoal(agentId: $agent) { goalName interval { low high } }",
        "a page of its calls that said no": OUTCOME % "sessions(agentId: $agent, outcome: BAD) { nodes { id } }",
    }
    for what, query in queries.items():
        measure(what, lambda query=query: server.gql(query, agent=agent), server)


def outcomes(scale):
    """As many calls as one agent has in the largest store."""
    with filled(round(200_000 * scale), agents=1) as server:
        measure_outcomes(server, "agent-0")


def measure_search(server):
    """Over all calls. The words are ranked by how often they are said."""
    words = [word for word, _ in Counter(corpus().split()).most_common() if len(word) >= 5]
    searches = {
        "words that nobody said": "never said this",
        "the commonest word": words[0],
        "the rarest word": words[-1],
        "the middle of that word": words[-1][1:-1],
        "two of the rarest words together": f"{words[-1]} {words[-2]}",
        "two common words that are seldom together": f"{words[50]} {words[90]}",
        "three common words that are never together": f"{words[50]} {words[90]} {words[200]}",
        "a word in Greek, which is not indexed": "καλημέρα",
    }
    for what, search in searches.items():
        measure(f"searching 90 days: {what}", lambda text=search: server.gql(SEARCH, filter={"search": text}), server)


def digest(scale):
    calls = round(1_000_000 * scale)
    with filled(calls, agents=50) as server:
        _experiment(server)
        what = f"a weekly digest of 50 agents, with {calls * 7 // DAYS:,} calls a week"
        measure(what, lambda: server.gql("{ digestPreview { sections { lines { text } } } }"), server)


def measure(what, work, server):
    # A few runs tell enough of what takes seconds.
    repeats = REPEATS if timed(work) < 1 else 3
    before = cpu_seconds(server)
    waits = [timed(work) for _ in range(repeats)]
    cpu = (cpu_seconds(server) - before) / repeats
    show(what, f"{percentile(waits, 50)} at p50, {percentile(waits, 95)} at p95, {cpu * 1000:,.0f} ms of CPU")


@contextmanager
def filled(calls, agents):
    """Kept for the day, since filling takes far longer than measuring."""
    folder = CACHE / f"store-{calls}-{agents}"
    stamp = folder / f"filled-{datetime.now(UTC):%Y-%m-%d}"
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([sys.executable, "-m", "benchmarks.history", folder / "data", str(calls), str(agents)], check=True)
    stamp.touch()
    server = Server(folder)
    try:
        server.start()
        while True:  # until the days are counted, and the merges that the filling left are done
            before = cpu_seconds(server)
            time.sleep(6)
            if cpu_seconds(server) - before < 1:
                break
        yield server
    finally:
        server.kill()


def _review(server, subject, **calls):
    """Gives the accuracy panel as many labels as the dashboard asks for, and times a reviewer's next click."""
    scope = subject | calls

    def answer_one():
        call = server.gql(DRAW, scope=scope)["session"]["id"]
        assert server.gql(SUBMIT, i={"sessionId": call, "value": 1, **subject})["review"]["drawn"]

    given = sum(side["reviewedCount"] for side in server.gql(LABELS, scope=scope).values())
    for _ in range(SUGGESTED_LABELS - given - (1 + REPEATS)):
        answer_one()
    measure(f"drawing and answering a review, {'one agent' if calls else 'every agent'}", answer_one, server)


def _experiment(server):
    if kept := server.gql("{ experiments { nodes { id } } }")["nodes"]:
        return kept[0]["id"]
    versions = server.gql('{ agent(id: "agent-0") { promptVersions { nodes { id } } } }')["promptVersions"]["nodes"]
    ids = [version["id"] for version in versions]
    arms = {"armA": {"promptVersionIds": ids[:20]}, "armB": {"promptVersionIds": ids[20:]}}
    setup = {"name": "Benchmark", "startsAt": ago((DAYS + 1) * 86_400), "monitorIds": MONITOR_IDS, **arms}
    create = "mutation($i: ExperimentCreateInput!) { experimentCreate(input: $i) { experiment { id } } }"
    return server.gql(create, i=setup)["experiment"]["id"]


def _measure_pages(server, experiment):
    """Opens each page in a browser to learn its queries, then times those, sent together as the page sends them."""
    call = server.gql('{ agent(id: "agent-1") { sessions(first: 1) { nodes { id } } } }')["sessions"]["nodes"][0]["id"]
    pages = {
        "all agents": "/",
        "an agent's overview": "/agents/agent-1",
        "its goals": "/agents/agent-1/goals",
        "one goal": "/agents/agent-1/goals/refund",
        "its calls": "/agents/agent-1/calls",
        "its calls, with one open in the drawer": f"/agents/agent-1/calls?call={call}",
        "its calls, searched for words that nobody said": "/agents/agent-1/calls?q=never+said+this",
        "its prompt versions": "/agents/agent-1/versions",
        "all calls": "/calls",
        "all calls, searched": "/calls?q=never+said+this",
        "all monitors": "/monitors",
        "one monitor, on every agent": f"/monitors/{MONITOR_IDS[0]}",
        "all outcomes": "/outcomes",
        "one outcome, on every agent": "/outcomes/booked",
        "all experiments": "/experiments",
        "one experiment": f"/experiments/{experiment}",
        "review": "/review",
        "a monitor's review queue": f"/review/monitors/{MONITOR_IDS[0]}",
        "alerts": "/alerts",
        "judging": "/judging",
    }
    for name, filter in FILTERS.items():
        for what in ("all agents", "all calls", "one monitor, on every agent"):
            pages[f"{what}, 90 days, {name}"] = f"{pages[what]}?range=90d&{filter}"
    queries, ask = learn_queries(server, pages), partial(send_query, server)
    with ThreadPoolExecutor(6) as pool:

        def time_page(what, bodies):
            for name, is_late in ((what, False), ("  then its lists to choose from and its lower cards", True)):
                if wave := [body for body in bodies if body["late"] == is_late]:
                    measure(name, lambda wave=wave: list(pool.map(ask, wave)), server)

        for what, bodies in queries.items():
            time_page(f"page: {what}", bodies)
        # For two minutes after this, that agent's yesterday is counted from its calls.
        server.send(report(late := unique(), agent="agent-1", started_ago=86_400))
        server.await_session(late, "PENDING")
        for what in ("all agents", "an agent's overview", "one monitor, on every agent"):
            time_page(f"just after a late call: {what}", queries[what])


def learn_queries(server, pages):
    """The bodies of the requests that a browser sends for each page. A `late` one waits for the others."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS) as browser,
    ):
        return {what: _queries_of(browser, server.url + path) for what, path in pages.items()}


def send_query(server, body):
    answer = server.http("/graphql", body).json()
    assert "errors" not in answer, answer["errors"]


def _queries_of(browser, url):
    sent, waiting = {}, set()

    def note(request):
        if request.method == "POST":
            sent[request.post_data] = {
                **json.loads(request.post_data),
                "late": request.headers.get("priority") == "u=5",
            }
            waiting.add(request)

    with browser.new_page() as page:
        page.on("request", note)
        page.on("requestfinished", waiting.discard)
        page.on("requestfailed", waiting.discard)
        page.goto(url, wait_until="networkidle", timeout=120_000)
        known = 0
        while waiting or not sent or known < len(sent):
            known = len(sent)
            page.wait_for_timeout(1000)
    return [*sent.values()]
