"""What the soak's clients and users do. Each tries again until the server has taken its request."""

import itertools
import json
import time
from contextlib import suppress
from functools import partial
from http.client import HTTPException

import grpc

from benchmarks import loads
from tests.platforms.records import RECORDS, event
from tests.support.api import mutate
from tests.support.samples import EXPORT, JSON, exchange, span, traces
from tests.support.server import SUMMARY
from tests.support.waiting import until

ERASE = "mutation($id: ID!) { sessionErase(id: $id) { deletedId } }"
TOGGLE = "mutation($id: ID!, $on: Boolean) { alertUpdate(id: $id, input: {enabled: $on}) { alert { id } } }"
PATIENCE_SECONDS = 180


class Traffic:
    def __init__(self, server, webhook_url, chance):
        self.kept = {}
        """The turns, spans and goals of each call that was acknowledged and not erased."""
        self.erased = 0
        self.clients = [partial(self._call, make, itertools.count()) for make in (_report, _upload, _spans, _webhook)]
        self._server, self._chance = server, chance
        # No goal is met, so an incident opens whenever the alert is on, and clears when it is turned off.
        rule = {"name": "Goals", "below": 0.5, "windowMinutes": 60, "minCalls": 1, "webhookUrl": webhook_url}
        self._alert = mutate(server, "alertCreate", "alert { id }", input=rule)["id"]
        self._switch = itertools.cycle([False, True])

    def erase(self):
        if ids := list(self.kept):
            id = self._chance.choice(ids)
            self._ask(ERASE, id=id)
            del self.kept[id]
            self.erased += 1

    def toggle_alert(self):
        self._ask(TOGGLE, id=self._alert, on=next(self._switch))

    def read(self):
        self._ask(SUMMARY, id="support")

    def _call(self, make, numbers):
        """Its requests go in any order, and one call in five is sent twice."""
        id, expected, requests = make(next(numbers))
        for request in self._chance.sample(requests, len(requests)) * (1 + (self._chance.random() < 0.2)):
            _retry(self._send, request)
        self.kept[id] = expected

    def _send(self, request):
        if not isinstance(request, bytes):
            return self._server.http(*request).status == 200
        with self._server.channel() as channel:
            return channel.unary_unary(EXPORT)(request, timeout=30) == b""

    def _ask(self, query, **variables):
        def answered():
            response = self._server.http("/graphql", {"query": query, "variables": variables})
            return response.status == 200 and "errors" not in response.json()

        _retry(answered)


def _retry(work, *arguments):
    def attempt():
        with suppress(OSError, HTTPException, grpc.RpcError):
            return work(*arguments)
        return False

    until(attempt, PATIENCE_SECONDS)


def _report(number):
    return f"call-{number}", (20, 0, 3), [("/v1/sessions", json.dumps(loads.session_report(number)).encode(), JSON)]


def _upload(number):
    return loads.room_id(number), (20, 0, 3), loads.livekit_upload(number)


def _spans(number):
    """The model call names no call, and joins by its trace."""
    id = f"spans-{number}"
    model = exchange("chat", f"Hello from {id}", trace=id, parent="call")
    root = span("call", {"session.id": id, "session.tags": loads.GOALS}, trace=id)
    return id, (2, 2, 3), [traces(model), traces(root)]


def _webhook(number):
    """From each hosted platform in turn."""
    id, platform = f"webhook-{number}", list(RECORDS)[number % len(RECORDS)]
    body = event(platform, RECORDS[platform](id, int(time.time()) - 60))
    return id, (4, 0, 0), [(f"/v1/webhooks/{platform}", json.dumps(body).encode(), JSON)]
