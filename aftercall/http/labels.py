"""Reviewed goals as JSON Lines, in the form that `aftercall judge-eval` reads."""

from collections.abc import AsyncIterator, Mapping
from typing import Literal

import orjson
from aiohttp import web
from pydantic import BaseModel, ConfigDict

from aftercall.clickhouse.calls import sessions
from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import reviews
from aftercall.http.responses import attachment, parameters, send
from aftercall.schema.conversation import Role, Turn
from aftercall.schema.reviews import Review
from aftercall.schema.session import Session

_CALLS_PER_READ = 100


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent_id: str | None = None
    goal_name: str | None = None
    kind: Literal["drawn", "picked"] | None = None


async def respond(db: Database, request: web.Request) -> web.StreamResponse:
    wanted = parameters(_Parameters, {name: value for name, value in request.query.items() if value})
    return await send(request, attachment("labels.jsonl", "application/x-ndjson"), _lines(db, wanted))


async def _lines(db: Database, wanted: _Parameters) -> AsyncIterator[bytes]:
    after = ""
    while ids := await reviews.calls_with_reviewed_goals(db, after, _CALLS_PER_READ):
        calls, reviewed = await sessions.load(db, ids), await reviews.of_calls(db, ids)
        for id in ids:
            call = calls.get(id)
            if (
                call
                and wanted.agent_id in (None, call.agent_id)
                and (goals := _goals(call, reviewed.get(id, {}), wanted))
            ):
                messages = [*map(_message, call.turns)]
                row = {"id": id, "source": "reviews", "agent_id": call.agent_id, "messages": messages, "goals": goals}
                yield orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        after = ids[-1]


def _goals(call: Session, reviewed: Mapping[str, Review], wanted: _Parameters) -> list[dict[str, object]]:
    """Each in the wording that was reviewed. A review of a call that has since grown says nothing of it."""
    goals = []
    for goal in call.goals:
        review = reviewed.get(goal.key)
        if review and review.digest == call.digest and wanted.goal_name in (None, goal.name):
            kind = "drawn" if review.drawn else "picked"
            if wanted.kind in (None, kind):
                label = {"expected": bool(review.value), "kind": kind}
                goals.append({"name": goal.name, "description": review.question, **label})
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
