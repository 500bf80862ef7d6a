"""Checks every HTTP request's right to its route. A route with no rule is kept for admins."""

from functools import lru_cache

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from aftercall.http.responses import error_response
from aftercall.receiver import http as receiver
from aftercall.receiver.statuses import Unauthenticated, status_of
from aftercall.route_rules import CALLER, RULES
from aftercall.schema.access import Access
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.settings import is_loopback
from aftercall.schema.team import Right

_ONLY_LOCALHOST = "With no AFTERCALL_API_TOKEN set, only localhost may be the Host, and no other site the Origin."


def guard(access: Access) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if access.is_open and not _from_this_machine(request):
            return error_response(403, _ONLY_LOCALHOST)
        match = request.match_info
        # Any reader may learn that a path does not exist.
        if right := Right.READ if match.http_exception else RULES.get(match.handler, Right.ADMINISTER):
            try:
                if not (caller := await access.caller(request.headers.get("Authorization", ""))):
                    raise Unauthenticated
                caller.require(right)
            except (Rejected, Unavailable) as error:
                return _refusal(request, right, error)
            request[CALLER] = caller
        return await handler(request)

    return check


def _refusal(request: web.Request, right: Right, error: Rejected | Unavailable) -> web.Response:
    if right is Right.SEND:
        response = receiver.error_response(request, error)
    else:
        response = error_response(status_of(error)[0], str(error))
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _from_this_machine(request: web.Request) -> bool:
    """A page on any site can reach loopback, by its address or through a name that resolves to it."""
    host = request.headers.get("Host", "localhost")
    return _names_loopback(host) and request.headers.get("Origin") in (None, f"http://{host}", f"https://{host}")


@lru_cache(maxsize=16)
def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(URL(f"http://{host}").host or "")
    except ValueError:
        return False
