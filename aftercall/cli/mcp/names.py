"""Finds what a model named. A name that is not known gets the likeliest choices in return."""

import asyncio
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any

from aftercall.cli.client import Client
from aftercall.schema.calls.call_metrics import CallMetric
from aftercall.schema.errors import Rejected
from aftercall.schema.selection import VersionKey

Measure = dict[str, str]
"""A `MeasureInput`."""

_MOST_CHOICES = 30
_MOST_PAGES = 20
_COMPARED_CHARACTERS = 100
_PAGE = "query($after: String) { %s(first: 100, after: $after) { nodes { %s } pageInfo { hasNextPage endCursor } } }"


class UnknownName(Rejected):
    """`choices` were named by agents and users, so they are kept out of the message."""

    def __init__(self, what: str, wanted: str, known: Iterable[str]) -> None:
        def likeness(name: str) -> float:
            a, b = (text[:_COMPARED_CHARACTERS].casefold() for text in (wanted, name))
            return SequenceMatcher(None, a, b).ratio()

        self.choices = sorted(dict.fromkeys(known), key=likeness, reverse=True)[:_MOST_CHOICES]
        others = "These exist, the most alike first." if self.choices else "This token sees none at all."
        super().__init__(f"There is no such {what}. {others}")


async def every(api: Client, field: str, node_fields: str) -> list[dict[str, Any]]:
    nodes, after = [], None
    for _ in range(_MOST_PAGES):
        page = await api.graphql(_PAGE % (field, node_fields), after=after)
        nodes += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            break
        after = page["pageInfo"]["endCursor"]
    return nodes


async def goals_of(api: Client, agent: str) -> list[str]:
    """Raises `UnknownName` if there is no such agent."""
    found = await api.graphql("query($id: ID!) { agent(id: $id) { goalNames goals { name } } }", id=agent)
    if not found:
        raise UnknownName("agent", agent, (node["id"] for node in await every(api, "agents", "id")))
    return [*dict.fromkeys([*found["goalNames"], *(goal["name"] for goal in found["goals"])])]


async def check_goal(api: Client, agent: str, goal: str) -> None:
    if goal not in (goals := await goals_of(api, agent)):
        raise UnknownName("goal on this agent", goal, goals)


async def version_id(api: Client, agent: str, label: str) -> str:
    id = VersionKey(agent, label).id
    if await api.graphql("query($id: ID!) { promptVersion(id: $id) { id } }", id=id):
        return id
    found = await api.graphql("query($id: ID!) { agent(id: $id) { promptVersions { nodes { label } } } }", id=agent)
    raise UnknownName("version of this agent", label, (node["label"] for node in found["promptVersions"]["nodes"]))


async def experiment_id(api: Client, wanted: str) -> str:
    if await api.graphql("query($id: ID!) { experiment(id: $id) { id } }", id=wanted):
        return wanted
    known = await every(api, "experiments", "id name")
    if not (ids := [each["id"] for each in known if each["name"].casefold() == wanted.strip().casefold()]):
        raise UnknownName("experiment", wanted, (each["name"] for each in known))
    if len(ids) > 1:
        raise Rejected(f"{len(ids)} experiments have this name. Give an id, newest first: {', '.join(ids[:10])}.")
    return str(ids[0])


async def monitors_of(api: Client, agent: str) -> list[dict[str, Any]]:
    monitors = await every(api, "monitors", "id name kind enabled agentIds")
    return [monitor for monitor in monitors if monitor["enabled"] and agent in (monitor["agentIds"] or [agent])]


async def measures_of(api: Client, agent: str) -> list[tuple[str, Measure]]:
    """Each measure comes with its name. Two may share a name."""
    goals, monitors, outcomes = await asyncio.gather(
        goals_of(api, agent),
        monitors_of(api, agent),
        api.graphql("query($agent: ID) { outcomes(agentId: $agent) { name } }", agent=agent),
    )
    return [
        *((name, {"goalName": name}) for name in goals),
        *((monitor["name"], {"monitorId": monitor["id"]}) for monitor in monitors),
        *((outcome["name"], {"outcomeName": outcome["name"]}) for outcome in outcomes),
        *((metric.lower(), {"metric": metric.value}) for metric in CallMetric),
    ]
