"""Talks to a running aftercall server over HTTP."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import orjson
from yarl import URL

from aftercall.schema.errors import Forbidden, Rejected, TooLarge, Unavailable
from aftercall.schema.retry_after import wait_seconds

# The waits between attempts. Together they outlast a restart of the server.
_RETRY_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, 15, 15)
_BUSY = (429, 502, 503, 504)
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=300)


class Malformed(Rejected):
    """The server could not read the body at all."""


class Client:
    """Raises `Rejected` when the server refuses a request, and `Unavailable` when it stays down or busy."""

    def __init__(self, session: aiohttp.ClientSession, url: URL) -> None:
        self._session = session
        self.url = url
        self._has_answered = False

    async def graphql(self, query: str, /, **variables: object) -> Any:
        """The value of the operation's one root field."""
        # A mutation whose answer was lost may have taken effect.
        repeatable = not query.lstrip().startswith("mutation")
        body = orjson.dumps({"query": query, "variables": variables})
        answer = await self.post("graphql", body, repeatable=repeatable)
        if "errors" in answer:
            raise Rejected(_message(answer))
        (value,) = answer["data"].values()
        if isinstance(value, dict) and value.get("userErrors"):
            raise Rejected(value["userErrors"][0]["message"])
        return value

    async def post(self, path: str, body: bytes, *, repeatable: bool = True) -> dict[str, Any]:
        """Sends JSON. An answer that lists the reports which it rejected is returned, whatever its status."""
        async with self.request("POST", path, body=body, repeatable=repeatable, allow=(400,)) as response:
            answer = _decode(await response.read())
        if not answer and response.content_type != "application/json":
            raise self.not_aftercall()
        if response.status == 400 and "rejected" not in answer:
            raise Malformed(_message(answer))
        return answer

    @asynccontextmanager
    async def export(self, query: Mapping[str, str | list[str]]) -> AsyncIterator[aiohttp.ClientResponse]:
        async with self.request("GET", "api/export", query=query) as response:
            if "attachment" not in response.headers.get("Content-Disposition", ""):
                raise self.not_aftercall()
            yield response

    @asynccontextmanager
    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str | list[str]] | None = None,
        body: bytes | None = None,
        repeatable: bool = True,
        allow: tuple[int, ...] = (),
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The response, with its body still to be read."""
        url = (self.url / path).with_query(query)
        async with await self._respond(method, url, body, _RETRY_SECONDS if repeatable else ()) as response:
            try:
                if response.status >= 300 and response.status not in allow:
                    raise self._refusal(response.status, _decode(await response.read()))
                yield response
            except (aiohttp.ClientError, TimeoutError):
                raise Unavailable(f"The answer from {self.url} broke off.") from None

    def link(self, path: str) -> str:
        """The address of one of the dashboard's pages."""
        return str(self.url).rstrip("/") + path

    def not_aftercall(self) -> Rejected:
        return Rejected(f"{self.url} does not answer as aftercall does. Check the URL.")

    async def _respond(
        self, method: str, url: URL, body: bytes | None, waits: tuple[float, ...]
    ) -> aiohttp.ClientResponse:
        for wait in (*waits, None):
            try:
                response = await self._session.request(method, url, data=body, allow_redirects=False)
            except (aiohttp.ClientError, TimeoutError) as error:
                # A server that never answered is not restarting, so there is nothing to wait for.
                if wait is None or not self._has_answered:
                    raise self._unreachable(error) from None
            else:
                self._has_answered = True
                if wait is None or response.status not in _BUSY:
                    break
                response.release()
                wait = max(wait, min(wait_seconds(response.headers, wait), max(waits)))
            await asyncio.sleep(wait)
        return response

    def _unreachable(self, error: Exception) -> Unavailable:
        match error:
            case aiohttp.ClientConnectorCertificateError():
                advice = f"Its certificate is not trusted: {getattr(error.certificate_error, 'verify_message', error)}."
            case aiohttp.ClientSSLError():
                advice = "TLS failed. Without a proxy in front of it, aftercall speaks plain http://."
            case aiohttp.ClientConnectorDNSError():
                advice = "That host's name was not found."
            case aiohttp.ClientResponseError():
                advice = "It does not speak HTTP/1.1. Is that the gRPC port?"
            case TimeoutError():
                advice = "The wait timed out. Is aftercall running there?"
            case _:
                advice = "Is aftercall running there?"
        return Unavailable(f"No answer from {self.url}. {advice}")

    def _refusal(self, status: int, answer: dict[str, Any]) -> Exception:
        if status == 404:
            return self.not_aftercall()
        if status == 400:
            return Malformed(_message(answer))
        if status == 401:
            return Rejected(f"{self.url} needs a valid token. Pass --token, or set AFTERCALL_API_TOKEN.")
        if status == 403:
            return Forbidden(_message(answer))
        kind = Unavailable if status in _BUSY else TooLarge if status == 413 else Rejected
        return kind(f"{self.url} answered {status}: {_message(answer)}")


@asynccontextmanager
async def connect(url: URL, token: str | None) -> AsyncIterator[Client]:
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    async with aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT) as session:
        yield Client(session, url)


def _decode(body: bytes) -> dict[str, Any]:
    try:
        answer = orjson.loads(body)
    except orjson.JSONDecodeError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _message(answer: dict[str, Any]) -> str:
    match answer:
        case {"errors": [{"message": message}, *_]} | {"message": message}:
            return str(message)
    return "It gave no reason."
