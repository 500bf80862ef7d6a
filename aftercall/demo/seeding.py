"""Fills a running server as its users would: through the ingest routes and the API."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any, Protocol

import orjson
from more_itertools import chunked
from yarl import URL

from aftercall.demo import monitors, traces
from aftercall.demo.agents import AGENTS, BILLING, BOOKING, RETURNS, TABLES, billing, booking, returns, tables
from aftercall.demo.calls import DAYS, Call
from aftercall.demo.stage import Stage
from aftercall.demo.story import Agent
from aftercall.frameworks.reports import to_report
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.times import now

_TRACED_CALLS = 150
_PER_REQUEST = 1000
_POLL_SECONDS = 0.2
_LATE_MONITOR_AGE = timedelta(days=3)

_ERRORS = "userErrors { message }"
_SET_GOALS = f"mutation($input: AgentGoalsSetInput!) {{ agentGoalsSet(input: $input) {{ {_ERRORS} }} }}"
_CREATE_MONITOR = (
    f"mutation($input: MonitorCreateInput!) {{ monitorCreate(input: $input) {{ monitor {{ id }} {_ERRORS} }} }}"
)
_CREATE_EXPERIMENT = f"""
    mutation($input: ExperimentCreateInput!) {{ experimentCreate(input: $input) {{ experiment {{ id }} {_ERRORS} }} }}
"""
_EVALUATE = (
    f"mutation($id: ID!, $filter: SessionFilter) {{ monitorEvaluateMissing(id: $id, filter: $filter) {{ {_ERRORS} }} }}"
)
_CREATE_ALERT = f"mutation($input: AlertCreateInput!) {{ alertCreate(input: $input) {{ {_ERRORS} }} }}"
_FIND_REASONS = f"""mutation($scope: ScopeInput!, $filter: SessionFilter) {{
    reasonsFind(scope: $scope, filter: $filter) {{ analysis {{ id }} {_ERRORS} }}
}}"""
_ANALYSIS = "query($id: ID!) { reasonAnalysis(id: $id) { status } }"
_VERSIONS = "query($id: ID!) { agent(id: $id) { promptVersions { nodes { id label } } } }"
_COUNTS = "{ statusCounts { total open } }"
_BACKLOG = "{ analyzer { backlog } }"


class Server(Protocol):
    async def graphql(self, query: str, /, **variables: object) -> Any: ...

    async def post(self, path: str, body: bytes) -> dict[str, Any]: ...


async def seed(server: Server, stage: Stage) -> None:
    """A real model judges the calls and nothing more: what else costs money is left for the visitor to ask for."""
    await _set_goals(server)
    frustration = await _create_monitor(server, monitors.FRUSTRATION)
    helpfulness = await _create_monitor(server, monitors.HELPFULNESS)
    await _create_monitor(server, monitors.TOOL_FAILED)
    await _create_monitor(server, monitors.SLOW_REPLY, [agent for agent in AGENTS if agent.voice])
    await _send(server, stage.calls)
    # A monitor that is younger than the calls leaves its experiment with calls to evaluate.
    asked_twice = await _create_monitor(server, monitors.ASKED_TWICE, [BILLING])
    winner = await _create_experiments(server, frustration, helpfulness, asked_twice)
    if stage.real_model:
        await _create_alerts(server, frustration, stage.webhook_url)
        return
    await _until_judged(server)
    await _create_alerts(server, frustration, stage.webhook_url)
    await server.graphql(_EVALUATE, id=asked_twice, filter={"startedFrom": now() - _LATE_MONITOR_AGE})
    await _find_reasons(server, frustration, winner)
    await _until_judged(server)


async def _set_goals(server: Server) -> None:
    for agent in AGENTS:
        if not agent.tags_its_goals:
            goals = [{"name": goal.name, "description": goal.description} for goal in agent.goals]
            await server.graphql(_SET_GOALS, input={"agentId": agent.id, "goals": goals})


async def _send(server: Server, calls: list[Call]) -> None:
    """Returns once every call has ended. Spans go first, since a report ends its call."""
    await server.post("v1/traces", orjson.dumps(traces.export_request(calls[-_TRACED_CALLS:])))
    reports = [to_report(call.conversation).model_dump(exclude_defaults=True) for call in calls]
    outcomes = [
        {"session_id": call.conversation.id, "name": name, "value": value, "at": known_at}
        for call in calls
        for name, (value, delay) in call.outcomes.items()
        if (known_at := call.conversation.ended_at + delay) < now()
    ]
    for path, entries in (("v1/sessions", reports), ("v1/outcomes", outcomes)):
        for batch in chunked(entries, _PER_REQUEST):
            await server.post(path, orjson.dumps(batch))
    await _until(server, _COUNTS, lambda counts: counts["total"] - counts["open"] >= len(calls))


async def _create_experiments(server: Server, frustration: str, helpfulness: str, asked_twice: str) -> str:
    """Gives the id of the experiment about refunds. The dashboard lists the newest first."""
    await _create_experiment(
        server,
        BILLING,
        "Read the chat before asking",
        "Version 2.4 looks for the account number before it asks. The monitor came later than most of these chats.",
        monitor_ids=[asked_twice],
    )
    await _create_experiment(
        server,
        BOOKING,
        "Warm or brisk",
        "Does a brisk manner cost bookings?",
        goals=[booking.BOOKED],
        monitor_ids=[frustration],
    )
    refunds = await _create_experiment(
        server,
        RETURNS,
        "Refund during the call",
        "v2 must call issue_refund before it says that a refund is done. v1 only reassures.",
        goals=[returns.REFUND, returns.IDENTITY],
        monitor_ids=[helpfulness],
    )
    await _create_experiment(
        server,
        TABLES,
        "Answer in Spanish",
        "Did v2 raise real bookings for Spanish inbound calls, without slowing replies?",
        goals=[tables.RESERVED],
        outcomeNames=[tables.BOOKED],
        metrics=["REPLY_LATENCY_MS"],
        primary={"outcomeName": tables.BOOKED},
        dimensions=[{"key": "language", "values": ["es"]}, {"key": "direction", "values": ["inbound"]}],
    )
    return refunds


async def _create_alerts(server: Server, frustration: str, webhook_url: URL) -> None:
    """One that stays quiet, and one that the billing outage sets off."""
    common = {"windowMinutes": billing.OUTAGE // timedelta(minutes=1), "minCalls": 5, "webhookUrl": str(webhook_url)}
    for alert in (
        {"name": "Callers are frustrated", "monitorId": frustration, "above": 0.5},
        {"name": "Charges go unexplained", "agentId": BILLING.id, "goalName": billing.EXPLAINED.name, "below": 0.6},
    ):
        await server.graphql(_CREATE_ALERT, input=common | alert)


async def _find_reasons(server: Server, monitor_id: str, experiment_id: str) -> None:
    """The analyses cover the days that the dashboard opens on: today and the 13 before."""
    first_day = {"startedFrom": datetime.combine(now().date() - timedelta(days=DAYS - 1), time(), UTC)}
    scopes = [{"agentId": agent.id, "goalName": goal.name} for agent in AGENTS for goal in agent.goals]
    started = await asyncio.gather(
        *(server.graphql(_FIND_REASONS, scope=s, filter=first_day) for s in (*scopes, {"monitorId": monitor_id})),
        server.graphql(_FIND_REASONS, scope={"experimentId": experiment_id, "goalName": returns.REFUND.name}),
    )
    for analysis in filter(None, (answer["analysis"] for answer in started)):
        await _until(server, _ANALYSIS, lambda found: found["status"] != "RUNNING", id=analysis["id"])


async def _until_judged(server: Server) -> None:
    await _until(server, _BACKLOG, lambda analyzer: not analyzer["backlog"])


async def _until(server: Server, query: str, is_done: Callable[[Any], bool], **variables: object) -> None:
    while not is_done(await server.graphql(query, **variables)):  # noqa: ASYNC110 (the API can only be polled)
        await asyncio.sleep(_POLL_SECONDS)


async def _create_monitor(server: Server, monitor: Mapping[str, object], agents: Sequence[Agent] = ()) -> str:
    made = await server.graphql(_CREATE_MONITOR, input={**monitor, "agentIds": [agent.id for agent in agents] or None})
    return str(made["monitor"]["id"])


async def _create_experiment(
    server: Server,
    agent: Agent,
    name: str,
    description: str,
    *,
    monitor_ids: Sequence[str] = (),
    goals: Sequence[Goal] = (),
    **more: object,
) -> str:
    versions = (await server.graphql(_VERSIONS, id=agent.id))["promptVersions"]["nodes"]
    ids = {version["label"]: version["id"] for version in versions}
    arm_a, arm_b = ({"label": label, "promptVersionIds": [ids[label]]} for label in agent.prompts)
    experiment = {
        "name": name,
        "description": description,
        "armA": arm_a,
        "armB": arm_b,
        "startsAt": now() - timedelta(days=DAYS, hours=1),
        "monitorIds": monitor_ids,
        "goalNames": [goal.name for goal in goals],
        "primary": {"goalName": goals[0].name} if goals else None,
        **more,
    }
    return str((await server.graphql(_CREATE_EXPERIMENT, input=experiment))["experiment"]["id"])
