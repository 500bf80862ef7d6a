"""Each HTTP route says who may use it. `wiring.guard` enforces that, and keeps a route that does not say for admins."""

from weakref import WeakKeyDictionary

from aiohttp import web
from aiohttp.typedefs import Handler

from aftercall.schema.team import Caller, Right

CALLER = web.RequestKey("caller", Caller)
"""The guard sets it on a request to any route that is not public."""
RULES: WeakKeyDictionary[Handler, Right | None] = WeakKeyDictionary()


def needs(right: Right, handler: Handler) -> Handler:
    RULES[handler] = right
    return handler


def public(handler: Handler) -> Handler:
    """For a route that holds no data, or that checks a credential of its own."""
    RULES[handler] = None
    return handler
