"""The tools that tell a model what there is. Their docstrings are what it reads."""

import asyncio
from typing import Any

from aftercall.cli.client import Client
from aftercall.cli.mcp import names
from aftercall.cli.mcp.arguments import DEFAULT_DAYS, After, Agent, Days, next_page, since
from aftercall.schema.team import Right

_MOST_MEASURES = 20
_MOST_KEYS = 20
_MOST_VALUES = 8

AGENTS = """query($calls: SessionFilter, $after: String) { agents(first: 50, after: $after) {
    nodes { id name lastCallAt calls: sessionCount(filter: $calls) goals: goalSummary(filter: $calls) {
        completionRate metTotal unmetTotal
    } }
    pageInfo { hasNextPage endCursor }
} }"""
EXPERIMENTS = "{ experiments(first: 20) { nodes { id name status startsAt endsAt } } }"
AGENT = """query($id: ID!, $calls: SessionFilter) { agent(id: $id) {
    id name lastCallAt
    callsByStatus: statusCounts(filter: $calls) { total judged open pending failed noTranscript nothingToJudge }
    goalSummary(filter: $calls) { goals { name description when completionRate metTotal unmetTotal } }
    versionsOverAllTime: promptVersions(first: 10) {
        nodes { label deployed calls: sessionCount completionRate firstCallAt lastCallAt }
    }
    transcriptGaps(filter: $calls) { hint calls }
} }"""
MEASURE = """query($measure: MeasureInput!, $agent: ID, $calls: SessionFilter) { measure(measure: $measure) {
    name kind isRate higherIsBetter summary(agentId: $agent, filter: $calls) { count mean }
} }"""
KEYS = """query($agent: ID, $calls: SessionFilter) {
    dimensionKeys(agentId: $agent, filter: $calls) { key values { value } }
}"""


async def overview(api: Client, days: Days = DEFAULT_DAYS, after: After = "") -> dict[str, Any]:
    """Start here. Lists the agents, with how often their goals are met, and the 20 newest experiments."""
    calls = since(days) | {"simulated": False}
    agents, me = await asyncio.gather(
        api.graphql(AGENTS, calls=calls, after=after or None), api.graphql("{ me { accountId rights } }")
    )
    return {
        "since": calls["startedFrom"],
        "onlyAccount": me["accountId"],
        "agents": agents["nodes"],
        "after": next_page(agents),
        "experiments": await api.graphql(EXPERIMENTS) if Right.READ_ALL in me["rights"] and not after else None,
    }


async def describe_agent(api: Client, agent: Agent, days: Days = DEFAULT_DAYS) -> dict[str, Any]:
    """One agent's goals with their rates, worst first, and its prompt versions, monitors, outcomes and dimensions."""
    measures, calls = await names.measures_of(api, agent), since(days) | {"simulated": False}
    others = [measure for _, measure in measures if measure.keys() & {"monitorId", "outcomeName"}]
    found, keys, figures = await asyncio.gather(
        api.graphql(AGENT, id=agent, calls=calls),
        api.graphql(KEYS, agent=agent, calls=calls),
        asyncio.gather(*(api.graphql(MEASURE, measure=m, agent=agent, calls=calls) for m in others[:_MOST_MEASURES])),
    )
    goals = found.pop("goalSummary")["goals"]
    judged = {goal["name"] for goal in goals}
    return {
        "since": calls["startedFrom"],
        **found,
        "goals": goals,
        "goalsWithNoVerdict": [name for name, m in measures if "goalName" in m and name not in judged] or None,
        "monitorsAndOutcomes": figures,
        "monitorsAndOutcomesLeftOut": len(others[_MOST_MEASURES:]) or None,
        "commonDimensions": [
            {"key": key["key"], "values": [each["value"] for each in key["values"][:_MOST_VALUES]]}
            for key in keys[:_MOST_KEYS]
        ],
    }
