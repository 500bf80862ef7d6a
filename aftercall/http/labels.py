"""Reviewed goals as JSON Lines, in the form that `aftercall judge-eval` reads."""

from collections.abc import AsyncIterator, Mapping
from typing import Literal

import orjson
from aiohttp import web
from pydantic import BaseModel, ConfigDict

from aftercall.http.responses import attachment, parameters, send
from aftercall.schema.calls.conversation import Goal, Role, Turn
from aftercall.schema.calls.session import Session
from aftercall.schema.features.reviews import Review
from aftercall.service.context import Context
from aftercall.service.features import reviews


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent_id: str | None = None
    goal_name: str | None = None
    kind: Literal["drawn", "picked"] | None = None


async def respond(context: Context, request: web.Request) -> web.StreamResponse:
    wanted = parameters(_Parameters, {name: value for name, value in request.query.items() if value})
    return await send(request, attachment("labels.jsonl", "application/x-ndjson"), _lines(context, wanted))


async def _lines(context: Context, wanted: _Parameters) -> AsyncIterator[bytes]:
    async for call, reviewed in reviews.calls_with_reviewed_goals(context):
        if wanted.agent_id in (None, call.agent_id) and (goals := _goals(call, reviewed, wanted)):
            messages = [*map(_message, call.turns)]
            row = {"id": call.id, "source": "reviews", "agent_id": call.agent_id, "messages": messages, "goals": goals}
            yield orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)


def _goals(call: Session, reviewed: Mapping[str, Review], wanted: _Parameters) -> list[dict[str, object]]:
    """Each in the wording that was reviewed."""
    goals = []
    for goal in call.goals:
        review = reviewed.get(goal.key)
        if review and wanted.goal_name in (None, goal.name):
            kind = "drawn" if review.drawn else "picked"
            if wanted.kind in (None, kind):
                label = {"expected": bool(review.value), "kind": kind}
                worded = Goal.worded(goal.name, review.question)
                condition = {"when": worded.when} if worded.when else {}
                goals.append({"name": goal.name, "description": worded.description, **condition, **label})
    return goals


def _message(turn: Turn) -> dict[str, object]:
    if turn.role is not Role.TOOL:
        return {"role": turn.role.lower(), "text": turn.text} | ({"interrupted": True} if turn.interrupted else {})
    text = orjson.dumps({"arguments": _as_json(turn.tool_arguments), "result": _as_json(turn.text)}).decode()
    return {"role": "tool", "name": turn.tool_name, "text": text} | ({"failed": True} if turn.tool_failed else {})


def _as_json(text: str) -> object:
    """JSON goes in as it was written, so that no number in it is rounded. It is then inside a string, on one line."""
    try:
        return orjson.Fragment(text) if isinstance(orjson.loads(text), dict | list) else text
    except ValueError:
        return text
