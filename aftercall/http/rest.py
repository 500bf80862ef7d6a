"""The REST mirror of an agent's goal results."""

import asyncio
from dataclasses import replace

from aiohttp import web
from pydantic import BaseModel, Field

from aftercall.http.responses import json_response, parameters
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.calls.session import Session
from aftercall.schema.selection import Selection
from aftercall.service.calls import sessions
from aftercall.service.context import Context

MAX_LIMIT = 200


class _Parameters(BaseModel):
    limit: int = Field(50, ge=1)
    offset: int = Field(0, ge=0, le=1 << 31)
    account_id: str | None = None
    simulated: bool | None = None


async def respond(context: Context, request: web.Request) -> web.Response:
    agent_id, url = request.match_info["agent_id"], request.rel_url
    given = parameters(_Parameters, {name: value for name, value in url.query.items() if value})
    limit, offset = min(given.limit, MAX_LIMIT), given.offset
    calls = Selection(agent_ids=(agent_id,), account_id=given.account_id, simulated=given.simulated)
    listed = sessions.page(context, replace(calls, has_goal_verdicts=True), limit, None, offset)
    counted = (sessions.counts(context, chosen) for chosen in (calls, calls.for_figures()))
    page, (counts, rated) = await asyncio.gather(listed, asyncio.gather(*counted))

    def link(to: int) -> str:
        return str(url.update_query(limit=limit, offset=to))

    body = {
        "meta": {
            "limit": limit,
            "offset": offset,
            "total_count": counts.with_verdicts,
            "next": link(offset + limit) if offset + limit < counts.with_verdicts else None,
            "previous": link(max(0, offset - limit)) if offset else None,
        },
        "objects": [*map(_result, page)],
        "summary": {"sessions_total": rated.with_verdicts, "met_total": rated.met, "unmet_total": rated.unmet},
    }
    return json_response(200, body)


def _result(call: Session) -> dict[str, object]:
    verdicts = [verdict for verdict in call.goal_verdicts if verdict.applies]
    met = sum(verdict.value == 1 for verdict in verdicts)
    return {
        "session_id": call.id,
        "account_id": call.account_id or None,
        "simulated": call.simulated,
        "ended_at": call.ended_at,
        "duration_ms": call.duration_ms,
        "met_count": met,
        "unmet_count": len(verdicts) - met,
        "goals": [
            {
                "name": verdict.name,
                "description": Goal.worded(verdict.name, verdict.question).description,
                "verdict": "met" if verdict.value else "unmet",
                "reasoning": verdict.reasoning,
                "what_went_wrong": verdict.what_went_wrong or None,
                "observed_at": verdict.judged_at,
            }
            for verdict in verdicts
        ],
    }
