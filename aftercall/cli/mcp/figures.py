"""The tools that explain figures. Their docstrings are what a model reads."""

import asyncio
from typing import Annotated, Any

from pydantic import Field

from aftercall.cli.client import Client
from aftercall.cli.mcp import names
from aftercall.cli.mcp.arguments import DEFAULT_DAYS, Agent, Days, Dimensions, TestCalls, Version, chosen_calls
from aftercall.schema.links import page_path

_MOST_MEASURES = 20
_MOST_STANDOUTS = 8
_MOST_DAYS = 31

GOAL = """query($agent: ID!, $goal: String!, $calls: SessionFilter) { agent(id: $agent) {
    lastCallAt goalRate(name: $goal, filter: $calls) {
        description when completionRate metTotal unmetTotal days { day metTotal unmetTotal }
    }
} }"""
BY_VERSION = """query($measure: MeasureInput!, $agent: ID, $calls: SessionFilter) {
    breakdown(measure: $measure, by: "version", agentId: $agent, filter: $calls, first: 10) {
        version: value calls completionRate: mean interval { low high }
    }
}"""
FAILURES = """query($scope: ScopeInput!, $calls: SessionFilter) { failures(scope: $scope, filter: $calls) {
    latest(first: 25) { ...Failure }
    finishedAnalysis {
        createdAt startedFrom startedBefore failureCount sortedCount groups { label }
        reasons { name description count share groups { rateOfCalls } examples(first: 2) { ...Failure } }
    }
} }
fragment Failure on FailedCall { sessionId line session { promptVersion { label } } }"""
STANDOUTS = """query($measure: MeasureInput!, $agent: ID, $calls: SessionFilter) {
    standouts(measure: $measure, agentId: $agent, filter: $calls) { key value calls mean meanOfOtherCalls: rest }
}"""
EXPERIMENT = """query($id: ID!) { experiment(id: $id) {
    id name description status startsAt endsAt dimensions { key values } advice { decision summary }
    armA { ...Arm } armB { ...Arm }
    results {
        name kind isPrimary higherIsBetter verdict summary explanation caveats definitionChange
        armA { value judged eligible } armB { value judged eligible } gap interval { low high }
    }
    changes { at description }
} }
fragment Arm on Arm { label calls: sessionCount promptVersions { label agent { id } } }"""


async def why_goal_fails(
    api: Client,
    agent: Agent,
    goal: Annotated[str, Field(description="The goal's name, from `describe_agent`.")],
    days: Days = DEFAULT_DAYS,
    version: Version = "",
    dimensions: Dimensions = None,
    test_calls: TestCalls = False,
) -> dict[str, Any]:
    """Why calls do not meet a goal: its rate by day and by version, the slices of calls that do clearly worse, and
    what the judge says went wrong in the latest failures.

    `analysis` sorts failures by reason. It is there only if a person has asked for it on the page at `link`, since it
    costs money, and its dates may be other than yours. Without it, look for what `latestFailures` have in common.
    """
    await names.check_goal(api, agent, goal)
    calls = await chosen_calls(api, agent, days, version, dimensions, test_calls)
    measure = {"goalName": goal}
    found, versions, standouts, failures = await asyncio.gather(
        api.graphql(GOAL, agent=agent, goal=goal, calls=calls),
        api.graphql(BY_VERSION, measure=measure, agent=agent, calls=calls),
        api.graphql(STANDOUTS, measure=measure, agent=agent, calls=calls),
        api.graphql(FAILURES, scope=measure | {"agentId": agent}, calls=calls),
    )
    about = {"since": calls["startedFrom"], "link": api.link(page_path("agents", agent, "goals", goal))}
    if not (rate := found["goalRate"]):
        return about | {"completionRate": "None of these calls has a verdict.", "lastCallAt": found["lastCallAt"]}
    by_day = {each["day"]: f"{each['metTotal']} of {each['metTotal'] + each['unmetTotal']}" for each in rate["days"]}
    return about | {
        **{name: value for name, value in rate.items() if name != "days"},
        "metOnLatestDays": dict(sorted(by_day.items())[-_MOST_DAYS:]),
        "byVersion": versions,
        "slicesThatDoWorse": standouts[:_MOST_STANDOUTS],
        "analysis": _analysis(failures["finishedAnalysis"]) if failures["finishedAnalysis"] else None,
        "latestFailures": [*map(_failure, failures["latest"])],
    }


async def what_stands_out(
    api: Client,
    agent: Agent,
    measure: Annotated[
        str,
        Field(
            description="The name of a goal, a monitor or an outcome, or a metric such as reply_latency_ms or cost_usd."
            f" Left out, up to {_MOST_MEASURES} of them all."
        ),
    ] = "",
    days: Days = DEFAULT_DAYS,
    version: Version = "",
    dimensions: Dimensions = None,
    test_calls: TestCalls = False,
) -> dict[str, Any]:
    """The slices of an agent's calls, such as one language or region, that do clearly worse than the rest.

    `mean` is a rate for a goal, a flag or a yes-or-no outcome. A slice needs 20 calls, and so do the other calls.
    It shows where to look, and is no proof of a cause. Give it as `dimensions` to `find_calls` for its calls.
    """
    known = await names.measures_of(api, agent)
    if not (wanted := [(name, each) for name, each in known if measure.casefold() in ("", name.casefold())]):
        raise names.UnknownName("goal, monitor, outcome or metric on this agent", measure, (name for name, _ in known))
    calls = await chosen_calls(api, agent, days, version, dimensions, test_calls)
    found, quiet = [], []
    # One at a time, since each reads every call on all of the server's cores.
    for name, each in wanted[:_MOST_MEASURES]:
        if slices := await api.graphql(STANDOUTS, measure=each, agent=agent, calls=calls):
            kind = next(iter(each)).removesuffix("Name").removesuffix("Id")
            found.append({kind: name, "slices": slices[:_MOST_STANDOUTS]})
        else:
            quiet.append(name)
    count = "query($id: ID!, $calls: SessionFilter) { agent(id: $id) { calls: sessionCount(filter: $calls) } }"
    return {
        "since": calls["startedFrom"],
        **await api.graphql(count, id=agent, calls=calls),
        "standsOut": found,
        "nothingStandsOutOn": quiet,
        "notLookedAt": [name for name, _ in wanted[_MOST_MEASURES:]] or None,
    }


async def read_experiment(
    api: Client, experiment: Annotated[str, Field(description="Its id or its name, from `overview`.")]
) -> dict[str, Any]:
    """An experiment that compares two sets of prompt versions on real calls: its decision, and each row's result.

    `gap` is B minus A. Only `verdict` and `advice` say who wins: a gap with no winner may be chance, or unfair.
    """
    id = await names.experiment_id(api, experiment)
    return {"link": api.link(page_path("experiments", id)), **await api.graphql(EXPERIMENT, id=id)}


def _analysis(found: dict[str, Any]) -> dict[str, Any]:
    versions = [group["label"] for group in found.pop("groups")]
    for reason in found["reasons"]:
        shares = zip(versions, reason.pop("groups"), strict=True)
        reason["byVersion"] = [{"version": version, **share} for version, share in shares]
        reason["examples"] = [*map(_failure, reason["examples"])]
    return found


def _failure(found: dict[str, Any]) -> dict[str, Any]:
    version = (found["session"] or {}).get("promptVersion") or {}
    return {"call": found["sessionId"], "version": version.get("label"), "whatWentWrong": found["line"]}
