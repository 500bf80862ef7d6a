"""A viewer that is held to one account gets the answers that a store with only that account would give."""

import asyncio
import itertools
import json
from contextlib import closing

import pytest
from graphql import get_named_type, is_leaf_type, is_required_argument

from aftercall.graphql.schema import schema
from aftercall.schema.selection import VersionKey
from aftercall.schema.settings import Settings
from aftercall.schema.team import OWNER, Caller, TokenRole
from aftercall.service.context import Service
from tests.privacy.support import upload
from tests.support.api import add_monitor, await_empty_queue, errors, look_up, mutate
from tests.support.clickhouse import connect, query
from tests.support.judge import ScriptedJudge
from tests.support.samples import PROTOBUF, exchange, report, span, traces
from tests.support.waiting import until
from tests.team.members import GUARDED, add_member
from tests.team.operations import SCHEMA, called, rule_of

OTHER = "zzother"
ENGLISH = '{dimensions: [{key: "language", values: ["en"]}]}'
THEIRS = f'filter: {{accountId: "{OTHER}"}}'
ABOUT_THEM = f"""{{ statusCounts({THEIRS}) {{ total }} sessions({THEIRS}) {{ nodes {{ id }} }}
  agent(id: "support") {{ goalSummary({THEIRS}) {{ sessionsTotal goals {{ name }} }} }} }}"""
DOWNLOADS = ["/api/export", "/api/export?format=csv", "/api/agents/support/goal-results"]


def send_calls(server, account, agent, count):
    """They spread over days that the leader stores totals for."""
    server.send(
        *(
            report(
                f"{account}-{agent}-{n}",
                f"{account} says {('YES', 'no', 'SCORE4')[n % 3]}",
                agent=agent,
                agent_name=f"Agent of {account}",
                version=("v1", f"{account}-v2")[n % 2],
                goals=("refund", f"{account}-goal"),
                started_ago=60 + n * 40_000,
                account_id=account,
                simulated=n == 4,
                metadata={"language": ("en", account)[n % 2], f"{account}_key": "x"},
                cost_usd=n / 8,
                system_prompt=f"You work for {account}.",
            )
            for n in range(count)
        )
    )
    outcomes = [(f"{account}-{agent}-{n}", name, n % 2 == 0) for n in range(count) for name in ("booked", account)]
    server.http("/v1/outcomes", [{"session_id": id, "name": name, "value": value} for id, name, value in outcomes])
    named = {"session.id": f"{account}-{agent}-0", "account_id": account}
    server.http("/v1/traces", traces(span(f"{account} span", named, trace=account + agent)), PROTOBUF)


def settle(server, calls):
    until(lambda: server.gql("{ statusCounts { judged } }")["judged"] == calls)
    booked = '{ measure(measure: {outcomeName: "booked"}) { sessions(filter: {simulated: false}) { nodes { id } } } }'
    real = "{ statusCounts(filter: {simulated: false}) { judged } }"
    until(lambda: len(server.gql(booked)["sessions"]["nodes"]) == server.gql(real)["judged"])
    await_empty_queue(server)


def selections(type, seen, given):
    """One selection for each type's plain fields, by the first way that leads to it from this root field."""
    type = get_named_type(type)
    if is_leaf_type(type):
        yield ""
    elif type.name not in seen:
        seen.add(type.name)
        fields = {name: field for name, field in type.fields.items() if rule_of(field) in (None, "READ")}
        plain = [name for name, field in fields.items() if is_leaf_type(get_named_type(field.type))]
        yield f"{{ __typename {' '.join(called(name, fields[name], **given) for name in plain)} }}"
        for name in sorted(fields.keys() - {*plain, "edges"}):
            call = called(name, fields[name], name='"refund"', label='"v1"', **given)
            yield from (f"{{ {call} {inner} }}" for inner in selections(fields[name].type, seen, given))


def questions(monitor, **given):
    measures = ['goalName: "refund"', f'monitorId: "{monitor}"', 'outcomeName: "booked"', "metric: COST_USD"]
    versions = [VersionKey("support", label).id for label in ("v1", f"{OTHER}-v2", f"{OTHER}-draft")]
    ids = {
        "agent": ["support", f"{OTHER}-agent"],
        "session": ["acme-support-0", f"{OTHER}-support-0"],
        "promptVersion": versions,
        "monitor": [monitor],
    }
    values = {
        "agentId": ['"support"'],
        "name": ['"booked"', f'"{OTHER}"'],
        "by": ['"account"', '"language"', '"version"'],
        "measure": [f"{{{measure}}}" for measure in measures],
        "scope": [f"{{{measure}}}" for measure in measures[:2]],
    }
    # Calls are reached from many fields. Their own fields are walked from `session` and `sessions`.
    for name, field in SCHEMA.query_type.fields.items():
        if rule_of(field) == "READ" and name != "me":
            choices = values | {"id": [*map(json.dumps, ids.get(name, ["nothing"]))]}
            needed = [n for n, argument in field.args.items() if is_required_argument(argument) and n in choices]
            for chosen in itertools.product(*map(choices.get, needed)):
                call = called(name, field, **dict(zip(needed, chosen, strict=True)), **given)
                for selection in selections(field.type, {"Agent", "Session", "Monitor"} - {named(field)}, given):
                    yield f"{{ {call} {selection} }}"


def named(field):
    return get_named_type(field.type).name.removesuffix("Connection")


def answers(member, asked):
    found = {question: member.http("/graphql", {"query": question}).json() for question in asked}
    return found | {path: member.http(path).body.decode() for path in DOWNLOADS}


@pytest.fixture(scope="module")
def judge():
    with closing(ScriptedJudge()) as scripted:
        yield scripted


def test_other_accounts_change_no_answer(serve, judge, clickhouse_url):
    server = serve(judge=judge, AFTERCALL_CLICKHOUSE_URL=clickhouse_url, **GUARDED)
    monitor = add_monitor(server, "support", agentIds=["support", f"{OTHER}-agent"], instructions=f"Not {OTHER}.")
    send_calls(server, "acme", "support", 6)
    until(lambda: server.session("acme-support-0").get("spanCount"))
    settle(server, 6)
    filtered = (question for question in questions(monitor, filter=ENGLISH) if OTHER not in question)
    asked = [*dict.fromkeys([ABOUT_THEM, *questions(monitor), *filtered])]
    alone = answers(server, asked)

    add_monitor(server, f"{OTHER}-agent", name=OTHER)
    send_calls(server, OTHER, "support", 9)
    send_calls(server, OTHER, f"{OTHER}-agent", 3)
    settle(server, 18)
    mutate(server, "agentGoalsSet", input={"agentId": "support", "goals": [{"name": OTHER, "description": OTHER}]})
    for label in ("v1", f"{OTHER}-draft"):
        mutate(server, "promptVersionRegister", input={"agentId": f"{OTHER}-agent", "label": label})
    mutate(server, "promptVersionRegister", input={"agentId": "support", "label": f"{OTHER}-draft", "prompt": OTHER})
    mutate(
        server, "reviewSubmit", input={"sessionId": "acme-support-0", "goalName": "refund", "value": 0, "note": OTHER}
    )
    mutate(server, "reasonsFind", scope={"goalName": "refund"})
    # The leader stores the days' totals when it starts.
    server.stop()
    query(clickhouse_url, "TRUNCATE TABLE counted_until")
    server.start()
    until(lambda: query(clickhouse_url, "SELECT count() FROM counted_until") != "0")
    seen = answers(add_member(server, "Acme", accountId="acme"), asked)

    assert [question for question in asked if "errors" in alone[question]] == []
    assert len(asked) > 80
    for question in alone:
        assert seen[question] == alone[question], question
    assert OTHER not in json.dumps([*seen.values()])
    assert OTHER in json.dumps([*answers(server, asked[:1]).values()])


@pytest.fixture(scope="module")
def server(serve_for_module, judge):
    return serve_for_module(judge=judge, **GUARDED)


@pytest.fixture(scope="module")
def acme(server):
    return add_member(server, "Acme", accountId="acme")


def test_a_monitor_shows_its_figures_but_not_its_definition(server, acme):
    id = add_monitor(server, "watched", agentIds=["watched", OTHER], when=f"Not {OTHER}")
    assert look_up(acme, "monitor", id, "id") is None

    server.send(
        *(report(f"watched-{account}", "YES", agent="watched", account_id=account) for account in ("acme", "b"))
    )
    server.await_summary("watched", sessionsTotal=2)

    hidden = dict.fromkeys(["instructions", "when", "agentIds"])
    assert look_up(acme, "monitor", id, f"name {' '.join(hidden)} revisions {{ when }} summary {{ judgedCount }}") == {
        "name": "flag",
        "revisions": [{"when": None}],
        "summary": {"judgedCount": 1},
        **hidden,
    }
    assert errors(acme, f'{{ monitor(id: "{id}") {{ latestRun {{ id }} }} }}') == [
        "This token may only read one account's calls. Use a VIEWER token that is not held to an account."
    ]


def test_only_its_own_recordings_are_served(server, acme):
    for account in ("acme", OTHER):
        upload(server, f"room-{account}", "Hello", audio=b"OggS" + account.encode())
        server.send({"id": f"room-{account}", "agent_id": "support", "account_id": account})
        server.await_session(f"room-{account}", accountId=account)

    assert acme.http("/api/recording?session_id=room-acme").body == b"OggSacme"
    theirs, missing = (acme.http(f"/api/recording?session_id={id}") for id in (f"room-{OTHER}", "none"))
    assert (theirs.status, theirs.body) == (404, missing.body)


def test_a_trace_that_calls_share_shows_each_account_its_own_spans(server, acme):
    spans = [span("worker", trace="shared")]
    for account in ("acme", OTHER):
        labels = {"session.id": f"shared-{account}", "account_id": account}
        spans.append(exchange(f"{account} turn", account, labels, trace="shared", parent="worker"))
        spans.append(span(f"{account} tool", trace="shared", parent=f"{account} turn", at=1))
    server.http("/v1/traces", traces(*spans), PROTOBUF)
    until(lambda: acme.session("shared-acme"))

    shown = look_up(acme, "session", "shared-acme", "spans { nodes { name } }")
    assert [node["name"] for node in shown["spans"]["nodes"]] == ["acme turn", "acme tool"]


def test_pieces_of_another_account_are_hidden_before_they_are_assembled(serve, clickhouse_url):
    server = serve(AFTERCALL_CLICKHOUSE_URL=clickhouse_url)
    for account in ("acme", OTHER):
        labels = {"session.id": "reused", "account_id": account}
        server.http("/v1/traces", traces(exchange(f"{account} turn", account, labels, trace=account)), PROTOBUF)
        until(lambda: server.session("reused").get("spanCount") or server.session("reused").get("failure"))
        if account == "acme":
            query(clickhouse_url, "CREATE TABLE before ENGINE = Memory AS SELECT * FROM sessions FINAL")
    server.await_session("reused", "FAILED")
    server.stop()
    # The call goes back to what it was before the second account's span was assembled.
    query(clickhouse_url, "TRUNCATE TABLE sessions")
    query(clickhouse_url, "INSERT INTO sessions SELECT * FROM before")

    async def spans_for(caller):
        with connect(clickhouse_url) as db:
            context = await Service(None, db, None, Settings(), lambda: None).context_for(caller)
            result = await schema.execute('{ session(id: "reused") { spans { nodes { name } } } }', None, context)
            return sorted(node["name"] for node in result.data["session"]["spans"]["nodes"])

    assert asyncio.run(spans_for(OWNER)) == ["acme turn", f"{OTHER} turn"]
    assert asyncio.run(spans_for(Caller("Acme", TokenRole.VIEWER, "acme"))) == []


@pytest.mark.parametrize("account", ["o'clock \\ {ids:String} %s", "日本", "acme' OR '1'='1"])
def test_an_account_s_id_is_only_text(server, account):
    server.send(report(f"of-{account}", account_id=account), report("of-nobody"))
    server.await_session(f"of-{account}")

    listed = add_member(server, "Odd", accountId=account).gql("{ sessions { nodes { id } } }")
    assert listed == {"nodes": [{"id": f"of-{account}"}]}
