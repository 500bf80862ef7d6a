"""Agents, their totals and their goals."""

from collections.abc import Mapping, Sequence

from aftercall.clickhouse.calls import agent_goals, agents, totals
from aftercall.schema.conversation import MAX_ID_BYTES, Goal, GoalSource
from aftercall.schema.errors import Invalid
from aftercall.schema.tags import MAX_GOALS
from aftercall.service.checks import LONGEST_GOAL, checked_goal_name, checked_text
from aftercall.service.context import Context, batched, once

exists = batched(agents.existing)
load = batched(agents.load)
page = once(agents.page)
counts = batched(totals.by_agent)
activity = batched(totals.activity)
transcript_gaps = batched(totals.transcript_gaps)
goal_trends = batched(totals.goal_trends)
goal_names = batched(totals.goal_names)
own_goals = batched(agent_goals.load)


async def set_goals(context: Context, agent_id: str, goals: Sequence[Mapping[str, str]]) -> str:
    """Gives the agent's id."""
    agent_id = checked_text(agent_id, MAX_ID_BYTES, "input", "agentId")
    if len(goals) > MAX_GOALS:
        raise Invalid(f"An agent can have at most {MAX_GOALS} goals.", "input", "goals")
    checked: dict[str, Goal] = {}
    for index, goal in enumerate(goals):
        field = ("input", "goals", str(index))
        if (name := checked_goal_name(goal["name"], *field, "name")) in checked:
            raise Invalid(f"Two goals are named “{name}”.", *field, "name")
        description = checked_text(goal["description"], LONGEST_GOAL, *field, "description")
        checked[name] = Goal(name, description, GoalSource.AGENT)
    await agent_goals.save(context.db, agent_id, list(checked.values()))
    return agent_id
