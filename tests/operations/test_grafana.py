"""Every panel's SQL against the API, on the demo's calls after a move to a ClickHouse server."""

import re
from contextlib import closing
from datetime import UTC, datetime

import clickhouse_connect
import pytest
from clickhouse_connect.driver.exceptions import DatabaseError

from aftercall.clickhouse.engine.migrate import migrations
from tests.operations.commands import succeeds
from tests.operations.grafana import DOCKER, PASSWORD, QUERIES, SINCE, Grafana, engine_config
from tests.support.api import add_monitor, await_empty_queue, experiment_input, look_up, mutate, version_ids
from tests.support.clickhouse import Front, query
from tests.support.judge import error
from tests.support.samples import PROTOBUF, ago, report, span, traces
from tests.support.waiting import until

pytestmark = pytest.mark.slow

ODD = "it's \\ $__timeFilter(x), \\"
FILTER = f'filter: {{startedFrom: "{SINCE.isoformat()}"}}'
RATE = "metTotal unmetTotal completionRate"
COUNTS = "sessionCount judgedCount affectedCount judgedRate affectedRate meanScore"
ARM = "{ eligible judged coverage value days { day value } }"
CALL = """id simulated status failure startedAt agent { id } promptVersion { label }
  goals { name verdict { met whatWentWrong } } monitorVerdicts { monitorId revision value reasoning }"""
VIEWS = re.findall(r"CREATE VIEW IF NOT EXISTS (\w+)", "".join(migrations()["0020_views"]))


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clickhouse")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAFANA_CLICKHOUSE_PASSWORD", PASSWORD)
        started = Front(folder, engine_config(folder)).start()
    with closing(started):
        yield started


@pytest.fixture(scope="module")
def server(front, demo_backup, serve_for_module, module_judge):
    url = f"{front.address}/aftercall"
    server = serve_for_module(
        judge=module_judge, start=False, AFTERCALL_CLICKHOUSE_URL=url, AFTERCALL_SWEEP_SECONDS=0.2
    )
    succeeds(server, "restore", demo_backup)
    # Old rows stay beside their replacements, as they do until a merge.
    with closing(clickhouse_connect.get_client(dsn=url, interface="http", autogenerate_session_id=False)) as admin:
        admin.command("SYSTEM STOP MERGES sessions")
    add_awkward_calls(server.start(), module_judge)
    yield server
    module_judge.released.set()
    server.kill()


def add_awkward_calls(server, judge):
    """What the demo lacks: each thing that a count must leave out, or must not count twice."""
    judge.script = lambda request: error(400) if request.call == "refused" else None
    reworded, archived, moved = (add_monitor(server, ODD, name=name) for name in ("Twin", "Gone", "Twin"))
    slow = add_monitor(server, ODD, "RULE", rule={"kind": "LATENCY_OVER", "limit": 1})
    server.send(
        *(
            report(f"odd{i}", "YES" if i % 3 else "No", agent=ODD, version=f"v{i % 2}", started_ago=99 + i)
            | {"metadata": {ODD: ODD if i < 6 else "other"}}
            for i in range(8)
        ),
        report("before-the-window", agent=ODD, started_ago=7200),
        report("other-goal", agent=ODD, goals=("other",), started_ago=61),
        report("simulated", "YES", agent=ODD, simulated=True, started_ago=62),
        report("refused", agent=ODD, started_ago=63),
        report("silent", agent=ODD, messages=[], started_ago=64),
        report("conflict", agent=ODD, started_ago=65),
    )
    server.await_session("refused", "FAILED", 60)
    await_empty_queue(server)
    versions = version_ids(server, ODD)
    trial = experiment_input([versions["v0"]], [versions["v1"]], startsAt=ago(3600), goalNames=["refund"])
    trial["dimensions"] = [{"key": ODD, "values": [ODD, ""]}]
    trial = mutate(
        server, "experimentCreate", "experiment { id }", input=trial | {"monitorIds": [reworded, moved, slow]}
    )
    mutate(server, "experimentConclude", id=trial["id"])
    mutate(server, "monitorUpdate", id=reworded, input={"instructions": "The caller is angry."})
    mutate(server, "monitorEvaluateMissing", id=reworded)
    await_empty_queue(server)
    mutate(server, "monitorUpdate", id=moved, input={"agentIds": ["billing-chat"]})
    mutate(server, "monitorArchive", id=archived)
    server.send(report("after-the-window", "YES", agent=ODD, started_ago=0), report("conflict", agent="rival"))
    server.await_session("after-the-window")
    server.await_session("conflict", "FAILED")
    server.http("/v1/traces", traces(span("turn", {"session.id": "open"})), PROTOBUF)
    until(lambda: server.session("open").get("agent") == {"id": "support"}, 60)
    judge.script = lambda request: judge.hang()
    server.send(report("queued", agent=ODD, started_ago=66))
    server.await_session("queued", "PENDING")


@pytest.fixture(scope="module")
def grafana(front, server):
    grafana = Grafana(front.port)
    with closing(grafana.client):
        yield grafana


@pytest.fixture(scope="module")
def calls(server):
    """Those in the time range, newest first."""
    text = f"query($after: String) {{ sessions({FILTER}, first: 100, after: $after) {{ nodes {{ {CALL} }} %s }} }}"
    found, page = [], {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        answer = server.gql(text % "pageInfo { hasNextPage endCursor }", after=page["endCursor"])
        found, page = found + answer["nodes"], answer["pageInfo"]
    return found


def same(rows, wanted):
    """In any order, and to nine decimals. An empty panel would prove nothing."""

    def plain(table):
        return sorted(
            ([round(v, 9) + 0.0 if isinstance(v, int | float) else v for v in row] for row in table), key=repr
        )

    assert plain(rows) == plain(wanted) != []


def pick(found, fields):
    return tuple(found[name] for name in fields.split())


def midnight(day):
    return f"{day[:10]} 00:00:00"


def rate(verdicts):
    return sum(verdicts), len(verdicts) - sum(verdicts), sum(verdicts) / len(verdicts)


def grouped(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def check_dashboard(dashboard, run, wanted):
    assert {title for name, title in QUERIES if name == dashboard} == wanted.keys()
    for title, rows in wanted.items():
        found = run(title)
        # A list's first column is a time, which the API spells differently.
        same([row[1:] for row in found] if title.startswith("Latest") else found, rows)


def test_the_latency_dashboard_agrees_with_the_api(server, grafana):
    agent, waits = "returns-line", "count p50 p95"
    fields = f"""latency {{ {waits} }} stages {{ stage {waits} }} figures {{ endings {{ reason calls }} }}
        days {{ day costUsd }} versions {{ label latencyDays {{ day p50 p95 }} }}"""
    found = server.gql(f'{{ callMetrics(agentId: "{agent}", {FILTER}) {{ {fields} }} }}')
    days = [(f"{agent} / {version['label']}", day) for version in found["versions"] for day in version["latencyDays"]]
    stages = [found["latency"] | {"stage": "REPLY"}, *found["stages"]]
    check_dashboard(
        "latency",
        lambda title: grafana.panel("latency", title, [grafana.options("latency")[agent]]),
        {
            **{f"Reply latency, {p}": [(midnight(d["day"]), name, d[p]) for name, d in days] for p in ("p50", "p95")},
            "By stage": [(agent, *pick(stage, f"stage {waits}")) for stage in stages],
            "Endings": [(agent, *ending.values()) for ending in found["figures"]["endings"]],
            "Cost": [(midnight(day["day"]), agent, day["costUsd"]) for day in found["days"]],
        },
    )


@pytest.mark.parametrize("agents", [None, [ODD]], ids=["all agents", "one agent"])
def test_the_goals_dashboard_agrees_with_the_api(server, grafana, calls, agents):
    options = grafana.options("goals")
    fields = f"{RATE} sessionsTotal days {{ day completionRate }} goals {{ name {RATE} days {{ day completionRate }} }}"
    found = {id: look_up(server, "agent", id, f"goalSummary({FILTER}) {{ {fields} }}") for id in agents or options}
    summaries = {id: agent["goalSummary"] for id, agent in found.items()}
    met, unmet, judged = (
        sum(s[key] for s in summaries.values()) for key in ("metTotal", "unmetTotal", "sessionsTotal")
    )
    goals = [(id, goal) for id, summary in summaries.items() for goal in summary["goals"]]
    verdicts = [
        (call, goal["name"], goal["verdict"])
        for call in calls
        for goal in sorted(call["goals"], key=lambda goal: goal["name"])
        if goal["verdict"] and not call["simulated"] and call["agent"]["id"] in summaries
    ]
    by_version = grouped(((c["agent"]["id"], c["promptVersion"]["label"]), v["met"]) for c, _, v in verdicts)

    assert options.keys() == {agent["id"] for agent in server.gql("{ agents { nodes { id } } }")["nodes"]}
    check_dashboard(
        "goals",
        lambda title: grafana.panel("goals", title, [options[id] for id in summaries]),
        {
            "Goals": [(met, unmet, met / (met + unmet), judged)],
            "Completion by agent": [
                (midnight(day["day"]), id, day["completionRate"])
                for id, summary in summaries.items()
                for day in summary["days"]
                if day["completionRate"] is not None
            ],
            "Completion by goal": [
                (midnight(day["day"]), f"{id} / {goal['name']}", day["completionRate"])
                for id, goal in goals
                for day in goal["days"]
            ],
            "By goal": [(id, *pick(goal, f"name {RATE}")) for id, goal in goals],
            "By prompt version": [(*version, *rate(found)) for version, found in by_version.items()],
            "Latest unmet goals": [(c["id"], name, v["whatWentWrong"]) for c, name, v in verdicts if not v["met"]][:50],
        },
    )


def test_the_monitors_dashboard_agrees_with_the_api(server, grafana, calls):
    fields = f"id name kind revision agentIds summary({FILTER}) {{ {COUNTS} days {{ day {COUNTS} }} }}"
    monitors = sorted(server.gql(f"{{ monitors {{ nodes {{ {fields} }} }} }}")["nodes"], key=lambda m: m["name"])
    affected = [
        (call["id"], monitor["name"], verdict["reasoning"])
        for call in calls
        for monitor in monitors
        for verdict in call["monitorVerdicts"]
        if pick(verdict, "monitorId revision value") == (monitor["id"], monitor["revision"], 1)
        and monitor["kind"] != "SCORE"
        and not call["simulated"]
        and call["agent"]["id"] in (monitor["agentIds"] or [call["agent"]["id"]])
    ]

    def days(field, scored):
        return [
            (midnight(day["day"]), f"{monitor['name']} #{monitor['id'][:4]}", day[field])
            for monitor in monitors
            for day in monitor["summary"]["days"]
            if (monitor["kind"] == "SCORE") == scored
        ]

    check_dashboard(
        "monitors",
        lambda title: grafana.panel("monitors", title, grafana.options("monitors").values()),
        {
            "Monitors": [(*pick(monitor, "name kind"), *pick(monitor["summary"], COUNTS)) for monitor in monitors],
            "Affected rate": days("judgedRate", scored=False),
            "Mean score": days("meanScore", scored=True),
            "Latest affected calls": affected[:50],
        },
    )


def test_the_experiments_dashboard_agrees_with_the_api(server, grafana):
    arms = "armA { label sessionCount } armB { label sessionCount }"
    fields = f"id name {arms} results {{ key name kind monitor {{ id }} gap armA {ARM} armB {ARM} }}"
    experiments = server.gql(f"{{ experiments {{ nodes {{ {fields} }} }} }}")["nodes"]
    rows = [(experiment, row) for experiment in experiments for row in experiment["results"]]
    cell = "eligible judged coverage value"

    def run(title):
        found = [row for experiment in experiments for row in grafana.panel("experiments", title, [experiment["id"]])]
        # The API has no time range here, so the day that the range cuts in two cannot be compared.
        return [row for row in found if row[0] != midnight(SINCE.isoformat())]

    def name(row):
        return row["key"].removeprefix("metric:") if row["kind"] == "METRIC" else row["name"]

    def series(row):
        return f"{row['name']} #{row['monitor']['id'][:4]}" if row["monitor"] else row["name"]

    def days(scored):
        return [
            (midnight(day["day"]), f"{arm} ({experiment[f'arm{arm}']['label']}): {series(row)}", day["value"])
            for experiment, row in rows
            for arm in "AB"
            for day in row[f"arm{arm}"]["days"]
            if row["kind"] in (["SCORE"] if scored else ["GOAL", "FLAG", "RULE"])
            and day["day"] > SINCE.date().isoformat()
        ]

    assert grafana.options("experiments") == {experiment["name"]: experiment["id"] for experiment in experiments}
    check_dashboard(
        "experiments",
        run,
        {
            "Arms": [(arm, *pick(found[f"arm{arm}"], "label sessionCount")) for found in experiments for arm in "AB"],
            "Results": [
                (name(row), row["kind"], *pick(row["armA"], cell), *pick(row["armB"], cell), row["gap"])
                for _, row in rows
                if row["armA"]["eligible"] or row["armB"]["eligible"]
            ],
            "Rates by arm": days(scored=False),
            "Scores by arm": days(scored=True),
        },
    )


def test_the_operations_dashboard_agrees_with_the_api(front, server, grafana, calls):
    fields = "pausedReason judgeModel backlog oldestQueuedAt spentToday { requests inputTokens outputTokens }"
    analyzer = server.gql(f"{{ analyzer {{ {fields} }} }}")
    counts = server.gql(f"{{ statusCounts({FILTER}) {{ open pending judged failed noTranscript nothingToJudge }} }}")
    by_day = grouped(((midnight(call["startedAt"]), call["status"]), call) for call in calls)
    # The API tells only today's totals, so the rest is worked out from the stored requests.
    columns = "toDate(at), model, seconds, succeeded, input_tokens, output_tokens"
    lines = query(front.address, f"SELECT {columns} FROM aftercall.judge_requests FINAL").splitlines()
    requests = [(midnight(d), m, float(s), ok, int(i), int(o)) for d, m, s, ok, i, o in map(str.split, lines)]
    daily = grouped((request[0], request) for request in requests)
    today = daily[midnight(datetime.now(UTC).isoformat())]

    def tokens(some):
        return sum(request[4] for request in some), sum(request[5] for request in some)

    def percentile(some, share):
        return sorted(request[2] for request in some)[int(len(some) * share)]

    def waited():
        return (datetime.now(UTC) - datetime.fromisoformat(analyzer["oldestQueuedAt"])).total_seconds()

    least, ((_, longest_wait),), most = waited(), grafana.panel("operations", "Queue"), waited()

    assert least - 1 <= longest_wait <= most + 1
    assert (len(today), *tokens(today)) == tuple(analyzer["spentToday"].values())
    check_dashboard(
        "operations",
        lambda title: [row[:1] if title == "Queue" else row for row in grafana.panel("operations", title)],
        {
            "Analyzer": [(analyzer["pausedReason"] or "On", analyzer["judgeModel"], 1)],
            "Queue": [(analyzer["backlog"],)],
            "Calls": [(*key, len(found)) for key, found in by_day.items()],
            "By status": [(re.sub("(?=[A-Z])", "_", name).upper(), count) for name, count in counts.items() if count],
            "Judge tokens": [(day, *tokens(some)) for day, some in daily.items()],
            "Judge latency": [(day, percentile(some, 0.5), percentile(some, 0.95)) for day, some in daily.items()],
            "By judge model": [
                (model, len(some), sum(request[3] == "false" for request in some), *tokens(some))
                for model, some in grouped((request[1], request) for request in requests).items()
            ],
            "Latest failed calls": [pick(call, "id failure") for call in calls if call["status"] == "FAILED"][:50],
        },
    )


def test_the_panels_run_before_the_first_agent_or_experiment(grafana):
    assert grafana.panel("goals", "Goals") == [(0, 0, None, 0)]
    assert grafana.panel("monitors", "Monitors") == grafana.panel("experiments", "Results", [""]) == []


def test_a_dashboard_can_be_narrowed_to_a_dimensions_value(grafana):
    agents, chosen = grafana.options("goals").values(), grafana.options("goals", 1)[f"{ODD}: {ODD}"]

    same(grafana.panel("goals", "Goals", agents, chosen), [(4, 2, 4 / 6, 6)])


@pytest.mark.parametrize("name", [*VIEWS, "otel_traces", "otel_traces_trace_id_ts", "otel_logs"])
def test_grafana_can_read(grafana, name):
    assert len(grafana.rows(f"SELECT * FROM {name} LIMIT 1")) == (name != "otel_logs")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT key FROM masking_keys",
        "SELECT webhook_url, signing_secret FROM alerts",
        "SELECT * FROM merge('aftercall', '^masking_keys$')",
        "SELECT body FROM reports",
        "INSERT INTO sessions (id) SELECT 'made-up'",
        "DROP VIEW calls",
        "SELECT 1 SETTINGS readonly = 0",
        "SELECT 1 SETTINGS max_execution_time = 0",
    ],
)
def test_grafana_can_neither_read_secrets_nor_write(grafana, sql):
    with pytest.raises(DatabaseError, match=r"ACCESS_DENIED|READONLY|CONSTRAINT_VIOLATION|CANNOT_EXTRACT_TABLE"):
        grafana.client.command(sql)


def test_the_manual_lists_every_view_and_its_examples_run(grafana):
    manual = "".join((DOCKER.parent / page).read_text() for page in ("docs/grafana.md", "docs/reference/views.md"))

    assert [view for view in VIEWS if f"| `{view}` |" not in manual] == []
    assert all(map(grafana.rows, re.findall(r"```sql\n(SELECT.*?)```", manual, re.DOTALL) or ["no examples"]))
