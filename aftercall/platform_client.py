"""Asks a hosted platform's API for its calls."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from aftercall.frameworks.platforms.platform import Listed, Platform, Refusal
from aftercall.frameworks.values import Fields, fields, first, parse, text
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.retry_after import wait_seconds
from aftercall.schema.settings import Settings

_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10)
_TRIES = 3
_TRIES_WHEN_THROTTLED = 10
_LONGEST_MESSAGE = 300


class _Throttled(Unavailable):
    """The platform asks for a pause, so no call is at fault."""


class PlatformClient:
    def __init__(
        self, platform: Platform, session: aiohttp.ClientSession, base_url: str, key: str, warn: Callable[[str], None]
    ):
        self._platform = platform
        self._session = session
        self._base_url = base_url.rstrip("/")
        self._key = key
        self._warn = warn

    def warn(self, message: str) -> None:
        self._warn(message)

    async def report_of(self, listed: Listed) -> Fields:
        """Raises `Rejected` if this call can never be fetched, and `Unavailable` if it cannot be now."""
        record = listed.record or fields(await self.ask(listed.path))
        if not self._platform.is_record(record):
            raise Rejected(f"{self._platform.title}'s answer is not the record of a call.")
        return self._platform.to_report(record)

    async def ask(self, path: str, query: Mapping[str, str | int] | None = None, body: Fields | None = None) -> Any:
        url = URL(self._base_url + path, encoded=True).with_query(query)
        failures = throttles = 0
        while True:
            try:
                status, headers, content = await self._send(url, body)
            except (aiohttp.ClientError, TimeoutError):
                status, headers, content = 0, {}, ""
            if status == 200 and (answer := parse(content)) is not None:
                return answer
            message = self._describe(status, content)
            if 300 <= status < 500 and status not in (408, 429):
                raise Refusal(message, status)
            failures, throttles = failures + (status != 429), throttles + (status == 429)
            if failures == _TRIES or throttles == _TRIES_WHEN_THROTTLED:
                raise (_Throttled if status == 429 else Unavailable)(message)
            await asyncio.sleep(wait_seconds(headers, otherwise=min(2 ** (failures + throttles) / 4, 30)))

    async def _send(self, url: URL, body: Fields | None) -> tuple[int, Mapping[str, str], str]:
        name, value = self._platform.key_header
        # A redirect would take the key to another host.
        async with self._session.request(
            "GET" if body is None else "POST",
            url,
            json=body,
            headers={name: value.format(self._key)},
            allow_redirects=False,
        ) as response:
            return response.status, response.headers, await response.text("utf-8", errors="replace")

    def _describe(self, status: int, content: str) -> str:
        title = self._platform.title
        if not status:
            return f"{title} cannot be reached."
        error = first(fields(parse(content)), "message", "detail")
        said = text(fields(error).get("message") or error).replace(self._key, "[key]")[:_LONGEST_MESSAGE]
        advice = f" Check {self._platform.key_setting}." * (status in (401, 403))
        return f"{title} answered {status}{f' ({said})' * bool(said)}.{advice}"


def stops_every_call(error: Exception) -> bool:
    return isinstance(error, _Throttled) or (isinstance(error, Refusal) and error.status in (401, 403))


@asynccontextmanager
async def connect(platform: Platform, settings: Settings, warn: Callable[[str], None]) -> AsyncIterator[PlatformClient]:
    if not (key := settings.secret(platform.key_setting)):
        raise Rejected(f"Set {platform.key_setting} to fetch calls from {platform.title}.")
    async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:
        yield PlatformClient(platform, session, str(getattr(settings, f"{platform.name}_base_url")), key, warn)
