"""Goals that are set on an agent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aftercall.clickhouse.calls import agent_goals
from aftercall.schema.calls.conversation import MAX_ID_BYTES, Goal, GoalSource
from aftercall.schema.calls.tags import MAX_GOALS
from aftercall.schema.errors import Invalid
from aftercall.service import edits
from aftercall.service.checks import LONGEST_GOAL, checked_goal_name, checked_text
from aftercall.service.context import Context, batched

_GOALS = edits.Editable[tuple[Goal, ...]](
    noun="agent's goals",
    table="agent_goals",
    key_columns=("agent_id",),
    load=agent_goals.of_agent,
    as_row=lambda goals: {"goals": goals},
)

_load = batched(agent_goals.load)


async def of_agent(context: Context, agent_id: str) -> tuple[Goal, ...]:
    return await _load(context, agent_id) or ()


@edits.retried
async def set_all(context: Context, agent_id: str, goals: Sequence[Mapping[str, str]], version: str | None) -> str:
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
        when = checked_text(goal.get("when"), LONGEST_GOAL, *field, "when", required=False)
        checked[name] = Goal(name, description, GoalSource.AGENT, when)
    edit = await edits.begin(context, _GOALS, agent_id, version=version)
    await edit.save(tuple(checked.values()))
    return agent_id


async def reword(context: Context, agent_ids: Sequence[str], name: str, wording: Mapping[str, Any]) -> None:
    """`wording` has a description, a condition or both. Agents that have no such goal are left alone."""
    for agent_id, goals in (await agent_goals.load(context.db, agent_ids)).items():
        if any(goal.name == name for goal in goals):
            await _reword(context, agent_id, name, wording)


@edits.retried
async def _reword(context: Context, agent_id: str, name: str, wording: Mapping[str, Any]) -> None:
    edit = await edits.begin(context, _GOALS, agent_id)
    await edit.save(tuple(replace(goal, **wording) if goal.name == name else goal for goal in edit.old))
