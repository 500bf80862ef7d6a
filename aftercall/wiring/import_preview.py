"""`POST /api/import-preview`: reads what `/v1/sessions` reads, and says what storing it would do."""

import asyncio

import orjson
from aiohttp import web

from aftercall.analyzer.assembly.forecast import forecast
from aftercall.clickhouse.engine.database import Database
from aftercall.http.responses import error_response
from aftercall.receiver.bodies import read_body
from aftercall.receiver.http import PERMISSION
from aftercall.receiver.ingest import Ingest
from aftercall.receiver.reports import parse_session_reports
from aftercall.receiver.statuses import refuse
from aftercall.schema.errors import Rejected, Unavailable


def routes(db: Database, ingest: Ingest) -> list[web.RouteDef]:
    async def preview(request: web.Request) -> web.Response:
        try:
            with ingest.budget.holding() as hold:
                body = await read_body(request, hold)
                reports, bad = await asyncio.to_thread(parse_session_reports, body, request[PERMISSION])
                answer = {"calls": await forecast(db, await ingest.as_stored(reports, hold)), "rejected": bad}
        except (Rejected, Unavailable) as error:
            return error_response(refuse(error).http_status, str(error))
        return web.Response(body=orjson.dumps(answer), content_type="application/json")

    return [web.post("/api/import-preview", preview)]
