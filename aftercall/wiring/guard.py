"""Checks every HTTP request's right to its route. A route that is not listed needs the API token."""

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from aftercall.http.responses import error_response
from aftercall.receiver import http as receiver
from aftercall.receiver.statuses import Unauthenticated
from aftercall.schema.access import Access, Permission
from aftercall.schema.settings import is_loopback

PUBLIC = "public"
"""Routes whose name starts with this need no credential."""


def guard(access: Access) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if access.is_open:
            if not _from_this_machine(request):
                message = (
                    "With no AFTERCALL_API_TOKEN set, only localhost may be the Host, and no other site the Origin."
                )
                return error_response(403, message)
            request[receiver.PERMISSION] = Permission.API
            return await handler(request)
        # A platform's webhook checks its own credential.
        if (request.match_info.route.name or "").startswith(PUBLIC) or request.path in receiver.WEBHOOKS:
            return await handler(request)
        granted = request[receiver.PERMISSION] = access.granted_by(request.headers.get("Authorization", ""))
        resource = request.match_info.route.resource
        sends_data = resource is not None and resource.canonical in receiver.PATHS
        if granted >= (Permission.INGEST if sends_data else Permission.API):
            return await handler(request)
        if granted:
            return error_response(403, "This token may only send data. Use AFTERCALL_API_TOKEN.")
        refusal = Unauthenticated()
        response = receiver.error_response(request, refusal) if sends_data else error_response(401, str(refusal))
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    return check


def _from_this_machine(request: web.Request) -> bool:
    """A page on any site can reach loopback, by its address or through a name that resolves to it."""
    host = request.headers.get("Host", "localhost")
    try:
        is_local = is_loopback(URL(f"http://{host}").host or "")
    except ValueError:
        return False
    return is_local and request.headers.get("Origin") in (None, f"http://{host}", f"https://{host}")
