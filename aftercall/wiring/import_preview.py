"""`POST /api/import-preview`: reads what the ingest routes read, and says what storing it would do."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToDict

from aftercall.analyzer.assembly.forecast import forecast, forecast_telemetry
from aftercall.clickhouse.engine.database import Database
from aftercall.http.responses import error_response
from aftercall.receiver.batches import Request, decode_batch
from aftercall.receiver.bodies import read_body
from aftercall.receiver.ingest import Ingest
from aftercall.receiver.limits import Hold
from aftercall.receiver.otlp import otlp_json
from aftercall.receiver.otlp.signals import LOGS, TRACES, Signal
from aftercall.receiver.reports import parse_session_reports
from aftercall.receiver.statuses import refuse
from aftercall.route_rules import CALLER, needs
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.team import Right

Answer = dict[str, object]
Preview = Callable[[web.Request, Hold], Awaitable[Answer]]


def routes(db: Database, ingest: Ingest) -> list[web.RouteDef]:
    async def reports(request: web.Request, hold: Hold) -> Answer:
        body = await read_body(request, hold)
        reports, bad = await asyncio.to_thread(parse_session_reports, body, request[CALLER])
        return {"calls": await forecast(db, await ingest.as_stored(reports, hold)), "rejected": bad}

    async def telemetry(signal: Signal, request: web.Request, hold: Hold) -> Answer:
        assert signal.decode
        payload, malformed = await asyncio.to_thread(otlp_json.to_protobuf, signal, await read_body(request, hold))
        _, size, weight = signal.admit(payload)
        await hold.raise_to(weight)
        decoded, (refused,) = await asyncio.to_thread(decode_batch, [Request(signal.decode, payload, size)])
        if isinstance(refused, Exception):
            raise refused
        calls, named_traces = await forecast_telemetry(db, decoded[0].rows)
        return {"calls": calls, "named_traces": named_traces} | MessageToDict(signal.answer(malformed + refused))

    def handler(preview: Preview) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                with ingest.budget.holding() as hold:
                    answer = await preview(request, hold)
            except (Rejected, Unavailable) as error:
                return error_response(refuse(error).http_status, str(error))
            return web.Response(body=orjson.dumps(answer), content_type="application/json")

        return needs(Right.ADMINISTER, handle)

    previews: dict[str, Preview] = {
        "": reports,
        "/traces": partial(telemetry, TRACES),
        "/logs": partial(telemetry, LOGS),
    }
    return [web.post(f"/api/import-preview{path}", handler(preview)) for path, preview in previews.items()]
