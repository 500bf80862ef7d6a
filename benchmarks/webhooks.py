"""How fast platforms' webhooks are stored and assembled, beside JSON reports of the same size."""

import json
import time

from aftercall.frameworks.records import report_from
from benchmarks.harness import send_http, serving, show, timed
from tests.platforms.records import RECORDS, SECRETS, credentials, event
from tests.support.samples import JSON
from tests.support.waiting import until

_TURNS = {"vapi": ("artifact", "messages"), "retell": ("transcript_with_tool_calls",), "elevenlabs": ("transcript",)}


def run(scale):
    count = round(3_000 * scale)
    for platform in RECORDS:
        events = [_event(platform, f"call-{number}") for number in range(count)]
        bodies = [json.dumps(each).encode() for each in events]
        signed = [(f"/v1/webhooks/{platform}", body, JSON | credentials(platform, body)) for body in bodies]
        token = {"Authorization": f"Bearer {SECRETS['AFTERCALL_INGEST_TOKEN']}"}
        plain = [("/v1/sessions", _padded(report_from(each), len(bodies[0])), JSON | token) for each in events]
        webhooks, reports = _rate(signed), _rate(plain)
        show(
            f"{platform}, {len(bodies[0]) / 1000:.0f} KB",
            f"{webhooks:,.0f} a second ({webhooks / reports:.0%} of reports)",
        )


def _event(platform, id):
    """A call of 20 turns."""
    record = turns = RECORDS[platform](id, int(time.time()) - 600)
    for key in _TURNS[platform]:
        turns = turns[key]
    turns *= 5
    return event(platform, record)


def _padded(report, size):
    return json.dumps(report).encode().ljust(size)


def _rate(requests):
    def store_and_assemble():
        send_http(server.url, requests, 64)
        until(lambda: server.gql("{ statusCounts { nothingToJudge } }")["nothingToJudge"] == len(requests), 120)

    with serving(**SECRETS) as server:
        return len(requests) / timed(store_and_assemble)
