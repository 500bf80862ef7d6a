import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Loopback

from aftercall.cli import client
from aftercall.schema.errors import Rejected, Unavailable


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(client, "_RETRY_SECONDS", (0.01,) * 3)


def against(statuses, use):
    """Answers with each status in turn, and hangs up for None. Gives the result or the error, and the bodies heard."""
    heard = []

    async def answer(request):
        heard.append(await request.read())
        if (status := statuses[len(heard) - 1]) is None:
            request.transport.close()
        headers = {"Retry-After": "1", "Location": "/elsewhere"}
        return web.json_response({"message": "Busy.", "accepted": 1}, status=status or 200, headers=headers)

    async def main():
        app = web.Application()
        app.add_routes([web.post("/{path:.*}", answer)])
        async with Loopback(app) as server, client.connect(server.make_url(""), "token") as connected:
            try:
                return await use(connected)
            except (Rejected, Unavailable) as error:
                return error

    return asyncio.run(main()), heard


def send(connected):
    return connected.post("v1/sessions", b"[1]")


def test_a_busy_or_restarting_server_gets_the_same_body_again():
    answer, heard = against([503, None, 429, 200], send)
    assert (answer["accepted"], heard) == (1, [b"[1]"] * 4)


def test_it_gives_up_with_the_servers_reason():
    error, heard = against([503] * 9, send)
    assert isinstance(error, Unavailable)
    assert ("Busy." in str(error), len(heard)) == (True, 4)


def test_a_mutation_is_never_repeated():
    error, heard = against([503, 200], lambda connected: connected.graphql("mutation { x }"))
    assert (type(error), len(heard)) == (Unavailable, 1)


def test_a_redirect_is_not_followed():
    error, heard = against([307, 200], send)
    assert (type(error), len(heard)) == (Rejected, 1)
