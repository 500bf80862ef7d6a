"""Mutations and look-ups that several tests need. Variables get their types from the served schema."""

import uuid

from aftercall.graphql.schema import schema
from tests.support.samples import ago, report
from tests.support.waiting import until

RUN = "id kind status totalCalls finishedCalls remainingCalls"
PREVIEW = "calls judgeRuns modelRequests inputTokens outputTokens judgeModel costUsd"


def unique(prefix="id"):
    """Keeps tests that share a server apart."""
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def attempt(server, mutation, fields="", /, **arguments):
    """The payload, with its `userErrors`."""
    types = schema._schema.mutation_type.fields[mutation].args
    declared = ", ".join(f"${name}: {types[name].type}" for name in arguments)
    passed = ", ".join(f"{name}: ${name}" for name in arguments)
    call = f"({declared}) {{ {mutation}({passed})" if arguments else f"{{ {mutation}"
    return server.gql(f"mutation{call} {{ {fields} userErrors {{ field message code }} }} }}", **arguments)


def mutate(server, mutation, fields="", /, **arguments):
    """The payload's one field, if any was asked for. The mutation must succeed."""
    payload = attempt(server, mutation, fields, **arguments)
    assert payload.pop("userErrors") == []
    return next(iter(payload.values()), None)


def mistake(server, mutation, /, **arguments):
    """The code and the dotted field of the mutation's one user error."""
    (error,) = attempt(server, mutation, **arguments)["userErrors"]
    assert error["message"]
    return error["code"], ".".join(error["field"] or ())


def look_up(server, root, id, fields):
    return server.gql(f"query($id: ID!) {{ {root}(id: $id) {{ {fields} }} }}", id=id)


def errors(server, query, /, **variables):
    answer = server.http("/graphql", {"query": query, "variables": variables}).json()
    return [error["message"] for error in answer.get("errors", ())]


def ids(connection):
    return [node["id"] for node in connection["nodes"]]


def add_monitor(server, agent, kind="FLAG", **more):
    check = {} if kind == "RULE" else {"instructions": "The caller is upset."}
    scale = {"scaleMin": 1, "scaleMax": 5} if kind == "SCORE" else {}
    given = {"name": kind.lower(), "kind": kind, "agentIds": [agent], **check, **scale, **more}
    return mutate(server, "monitorCreate", "monitor { id }", input=given)["id"]


def version_ids(server, agent):
    found = look_up(server, "agent", agent, "promptVersions(first: 100) { nodes { id label } }")
    return {version["label"]: version["id"] for version in found["promptVersions"]["nodes"]}


def experiment_input(arm_a, arm_b, **more):
    arms = {"armA": {"promptVersionIds": arm_a}, "armB": {"promptVersionIds": arm_b}}
    return {"name": "Trial", "startsAt": ago(30 * 86_400), **arms, **more}


def add_experiment(server, *agents, **more):
    """The agents' v1 against their v2."""
    versions = [version_ids(server, agent) for agent in agents]
    given = experiment_input(*([found[label] for found in versions] for label in ("v1", "v2")), **more)
    return mutate(server, "experimentCreate", "experiment { id }", input=given)["id"]


def await_run(server, id, seconds=60):
    until(lambda: look_up(server, "judgeRun", id, "status")["status"] != "RUNNING", seconds)
    return look_up(server, "judgeRun", id, RUN)


def await_empty_queue(server, seconds=60):
    until(lambda: server.gql("{ analyzer { backlog } }")["backlog"] == 0, seconds)


def await_assembly(server):
    """Returns once every call that has hung up so far is assembled, since a later one has been."""
    marker = unique("marker")
    server.send(report(marker, agent="marker", goals=(), messages=[]))
    server.await_session(marker, "NO_TRANSCRIPT")
