"""The ingest routes."""

from collections.abc import Awaitable, Callable
from functools import partial

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from aftercall.frameworks.platforms import PLATFORMS
from aftercall.receiver import webhooks
from aftercall.receiver.bodies import parsed, read_body
from aftercall.receiver.ingest import Ingest
from aftercall.receiver.limits import EXPORTER, LIVEKIT_EXPORTER, LIVEKIT_UPLOADER, WEBHOOK, Hold, Sender
from aftercall.receiver.livekit_upload import store_upload
from aftercall.receiver.otlp import otlp_json
from aftercall.receiver.otlp.signals import SIGNALS, TRACES, Signal
from aftercall.receiver.outcomes import parse_outcomes
from aftercall.receiver.reports import BadEntry, parse_session_reports
from aftercall.receiver.statuses import UnsupportedFormat, refuse
from aftercall.route_rules import CALLER, needs, public
from aftercall.schema.access import Access
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.team import Right

JSON, PROTOBUF = "application/json", "application/x-protobuf"
Route = Callable[[Ingest, web.Request, Hold], Awaitable[web.Response]]


async def _export(signal: Signal, ingest: Ingest, request: web.Request, hold: Hold) -> web.Response:
    if request.content_type not in (JSON, PROTOBUF, "application/protobuf"):
        raise UnsupportedFormat(f"Content-Type must be {PROTOBUF} or {JSON}.")
    is_json = request.content_type == JSON
    payload, malformed = await read_body(request, hold, is_json=is_json), 0
    if is_json:
        payload, malformed = await parsed(payload or b"{}", partial(otlp_json.to_protobuf, signal))
    return _reply(request, await ingest.export(signal, payload, hold, malformed))


async def _upload(ingest: Ingest, request: web.Request, hold: Hold) -> web.Response:
    await store_upload(ingest, request, hold)
    return web.Response()


async def _sessions(ingest: Ingest, request: web.Request, hold: Hold) -> web.Response:
    reports, bad = await parsed(await read_body(request, hold), partial(parse_session_reports, caller=request[CALLER]))
    await ingest.report(reports, hold)
    return _receipt("Report", len(reports), bad)


async def _outcomes(ingest: Ingest, request: web.Request, hold: Hold) -> web.Response:
    outcomes, bad = await parsed(await read_body(request, hold), parse_outcomes)
    await ingest.outcomes(outcomes, hold)
    return _receipt("Outcome", len(outcomes), bad)


def _receipt(noun: str, accepted: int, bad: list[BadEntry]) -> web.Response:
    answer: dict[str, object] = {"accepted": accepted, "rejected": bad}
    if bad:
        answer["message"] = f"{noun} {bad[0].index}: {bad[0].message}"
    status = 200 if not bad else 207 if accepted else 400
    return web.Response(status=status, body=orjson.dumps(answer), content_type=JSON)


_ROUTES: dict[str, Route] = {
    "/v1/sessions": _sessions,
    "/v1/outcomes": _outcomes,
    "/api/public/otel/v1/traces": partial(_export, TRACES),
    **{f"/v1/{signal.name}": partial(_export, signal) for signal in SIGNALS},
    # LiveKit's Python uploader doubles the slash when its URL ends in one.
    **{f"{root}observability/recordings/v0": _upload for root in ("/", "//")},
    **{f"{root}observability/{s.name}/otlp/v0": partial(_export, s) for s in SIGNALS for root in ("/", "//")},
}
WEBHOOKS = {path: each for each in PLATFORMS.values() for path in (each.webhook_path, f"{each.webhook_path}/")}


def routes(ingest: Ingest, access: Access) -> list[web.RouteDef]:
    def handler(route: Route) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                with ingest.budget.holding(_sender(request)) as hold:
                    return await route(ingest, request, hold)
            except (Rejected, Unavailable) as error:
                return error_response(request, error)

        return handle

    signed = {path: partial(webhooks.receive, platform, access) for path, platform in WEBHOOKS.items()}
    return [
        *(web.post(path, needs(Right.SEND, handler(route))) for path, route in _ROUTES.items()),
        *(web.post(path, public(handler(route))) for path, route in signed.items()),
    ]


def error_response(request: web.Request, error: Rejected | Unavailable) -> web.Response:
    """LiveKit retries its upload only when the body holds `RetryInfo`; other clients look at the status."""
    refusal = refuse(error, _sender(request))
    response = _reply(request, refusal.status, refusal.http_status)
    if refusal.retry:
        response.headers["Retry-After"] = str(refusal.retry.retry_delay.seconds)
    return response


def _sender(request: web.Request) -> Sender:
    if request.path in WEBHOOKS:
        return WEBHOOK
    if _ROUTES.get(request.path) is _upload:
        return LIVEKIT_UPLOADER
    return LIVEKIT_EXPORTER if "/observability/" in request.path else EXPORTER


def _reply(request: web.Request, message: Message, status: int = 200) -> web.Response:
    if request.content_type == JSON or request.path in ("/v1/sessions", "/v1/outcomes", *WEBHOOKS):
        return web.Response(status=status, text=MessageToJson(message, indent=None), content_type=JSON)
    return web.Response(status=status, body=message.SerializeToString(), content_type=PROTOBUF)
