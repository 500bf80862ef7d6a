"""Fills a running server as its users would: through the ingest routes and the API."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Protocol

import orjson

from aftercall.demo import monitors, traces
from aftercall.demo.agents import AGENTS, BILLING, BOOKING, RETURNS, booking, returns
from aftercall.demo.calls import DAYS, Call
from aftercall.demo.stage import Stage
from aftercall.demo.story import Agent
from aftercall.frameworks.reports import to_report
from aftercall.schema.conversation import Goal
from aftercall.schema.times import now

_TRACED_CALLS = 150
_POLL_SECONDS = 0.2
_LATE_MONITOR_AGE = timedelta(days=3)

_ERRORS = "userErrors { message }"
_SET_GOALS = f"mutation($input: AgentGoalsSetInput!) {{ agentGoalsSet(input: $input) {{ {_ERRORS} }} }}"
_CREATE_MONITOR = (
    f"mutation($input: MonitorCreateInput!) {{ monitorCreate(input: $input) {{ monitor {{ id }} {_ERRORS} }} }}"
)
_CREATE_EXPERIMENT = f"mutation($input: ExperimentCreateInput!) {{ experimentCreate(input: $input) {{ {_ERRORS} }} }}"
_EVALUATE = (
    f"mutation($id: ID!, $filter: SessionFilter) {{ monitorEvaluateMissing(id: $id, filter: $filter) {{ {_ERRORS} }} }}"
)
_VERSIONS = "query($id: ID!) { agent(id: $id) { promptVersions { nodes { id label } } } }"
_COUNTS = "{ statusCounts { total open } }"
_BACKLOG = "{ analyzer { backlog } }"


class Server(Protocol):
    async def graphql(self, query: str, /, **variables: object) -> Any: ...

    async def post(self, path: str, body: bytes) -> dict[str, Any]: ...


async def seed(server: Server, stage: Stage) -> None:
    for agent in AGENTS:
        if not agent.tags_its_goals:
            goals = [{"name": goal.name, "description": goal.description} for goal in agent.goals]
            await server.graphql(_SET_GOALS, input={"agentId": agent.id, "goals": goals})
    frustration = await _create_monitor(server, monitors.FRUSTRATION)
    helpfulness = await _create_monitor(server, monitors.HELPFULNESS)
    await _create_monitor(server, monitors.TOOL_FAILED)
    await _create_monitor(server, monitors.SLOW_REPLY, [agent for agent in AGENTS if agent.voice])
    await _send(server, stage.calls)

    # A monitor that is younger than the calls leaves its experiment with calls to evaluate.
    asked_twice = await _create_monitor(server, monitors.ASKED_TWICE, [BILLING])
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
    await _create_experiment(
        server,
        RETURNS,
        "Refund during the call",
        "v2 must call issue_refund before it says that a refund is done. v1 only reassures.",
        goals=[returns.REFUND, returns.IDENTITY],
        monitor_ids=[helpfulness],
    )
    if not stage.real_model:
        await _until_judged(server)
        await server.graphql(_EVALUATE, id=asked_twice, filter={"startedFrom": now() - _LATE_MONITOR_AGE})
        await _until_judged(server)


async def _send(server: Server, calls: list[Call]) -> None:
    """Returns once every call has ended. Spans go first, since a report ends its call."""
    await server.post("v1/traces", orjson.dumps(traces.export_request(calls[-_TRACED_CALLS:])))
    reports = [to_report(call.conversation).model_dump(exclude_defaults=True) for call in calls]
    await server.post("v1/sessions", orjson.dumps(reports))
    while (counts := await server.graphql(_COUNTS))["total"] - counts["open"] < len(calls):  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)


async def _until_judged(server: Server) -> None:
    while (await server.graphql(_BACKLOG))["backlog"]:  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)


async def _create_monitor(server: Server, monitor: Mapping[str, object], agents: Sequence[Agent] = ()) -> str:
    made = await server.graphql(_CREATE_MONITOR, input={**monitor, "agentIds": [agent.id for agent in agents] or None})
    return str(made["monitor"]["id"])


async def _create_experiment(
    server: Server, agent: Agent, name: str, description: str, *, monitor_ids: list[str], goals: Sequence[Goal] = ()
) -> None:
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
    }
    await server.graphql(_CREATE_EXPERIMENT, input=experiment)
