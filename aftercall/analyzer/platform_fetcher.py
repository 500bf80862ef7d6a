"""Fetches the calls that a hosted platform's webhook did not bring, as during a restart."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import structlog

from aftercall import platform_client
from aftercall.analyzer.call_writer import CallWriter
from aftercall.analyzer.loops import forever, retry_forever
from aftercall.clickhouse.work import platform_fetches
from aftercall.clickhouse.work.platform_fetches import FetchState
from aftercall.frameworks.platforms import PLATFORMS
from aftercall.frameworks.platforms.platform import Listed, Platform
from aftercall.frameworks.values import Fields
from aftercall.platform_client import PlatformClient
from aftercall.schema.errors import Rejected, Unavailable
from aftercall.schema.settings import Settings
from aftercall.schema.times import now

log = structlog.get_logger()

Store = Callable[[list[Fields]], Awaitable[dict[str, str]]]
"""Stores reports through the one ingest path, and gives the reason for each id that is refused."""

_SWEEPS_PER_CHECK = 2
# Calls are listed by their start and fetched once they have ended, so each check looks back over most calls' length.
_OVERLAP = timedelta(minutes=15)
# Once an hour, and at the start of a term, it looks back over the longest.
_LONG_OVERLAP = timedelta(hours=12)
_SECONDS_BETWEEN_LONG_LOOKS = 3_600
_GIVE_UP_SECONDS = 86_400


async def fetch_platforms(writer: CallWriter, settings: Settings, store: Store) -> None:
    states = await retry_forever("Reading the platforms' state", lambda: platform_fetches.states(writer.db))
    async with asyncio.TaskGroup() as tasks:
        for name, platform in PLATFORMS.items():
            fetcher = _Fetcher(platform, states.get(name) or FetchState(platform=name), writer, store)
            tasks.create_task(fetcher.run(settings))


class _Fetcher:
    def __init__(self, platform: Platform, state: FetchState, writer: CallWriter, store: Store) -> None:
        self._platform = platform
        self._state = state
        self._writer = writer
        self._store = store
        self._listed_until = state.fetched_until
        self._long_look_at = -math.inf
        self._failing: dict[str, tuple[Listed, float]] = {}
        """Calls that could not be fetched, and since when. The stored cursor waits for them, and no other call does."""
        self._skipped: set[str] = set()
        self._stored: set[str] = set()
        """Fetched since the last long look. They may not be assembled yet, and need no second fetch."""

    async def run(self, settings: Settings) -> None:
        name = f"Fetching calls from {self._platform.title}"
        if not settings.secret(self._platform.key_setting):
            if self._state.is_on:
                await retry_forever(name, lambda: self._save(is_on=False))
            return
        async with platform_client.connect(self._platform, settings, self._note) as client:

            async def check_and_sleep() -> None:
                await self._check(client)
                await asyncio.sleep(_SWEEPS_PER_CHECK * settings.sweep_seconds)

            await forever(name, check_and_sleep)

    async def _check(self, client: PlatformClient) -> None:
        began = now()
        if not (self._state.is_on and self._listed_until):
            self._listed_until = self._listed_until or began
            await self._save(is_on=True, fetched_until=self._listed_until)
        looks_long = time.monotonic() > self._long_look_at + _SECONDS_BETWEEN_LONG_LOOKS
        if looks_long:
            self._stored.clear()
        since = min(self._listed_until, began) - (_LONG_OVERLAP if looks_long else _OVERLAP)
        try:
            earlier = [listed for listed, _ in self._failing.values()]
            async for page in self._platform.history(client, since):
                await self._fetch(client, [each for each in page if each.id not in self._failing], since)
            await self._fetch(client, earlier, since)
        except (Rejected, Unavailable) as error:
            self._note(str(error))
            await self._save(checked_at=began, is_failing=True)
            return
        self._listed_until = began
        self._long_look_at = time.monotonic() if looks_long else self._long_look_at
        waiting = (listed.started_at or began for listed, _ in self._failing.values())
        await self._save(checked_at=began, is_failing=False, fetched_until=min([began, *waiting]))

    async def _fetch(self, client: PlatformClient, page: list[Listed], since: datetime) -> None:
        wanted = {listed.id: listed for listed in page if listed.id and listed.id not in self._skipped}
        lacking = await platform_fetches.lacking(self._writer.db, wanted) if wanted else set()
        reports = []
        try:
            for id, listed in wanted.items():
                if id in self._stored or id not in lacking:
                    self._failing.pop(id, None)
                elif report := await self._report_of(client, replace(listed, started_at=listed.started_at or since)):
                    reports.append(report)
        finally:
            # What was fetched before a failure is kept, so that a platform which throttles still makes progress.
            refused = await self._store(reports)
            self._stored.update(report["id"] for report in reports)
            self._state = replace(self._state, fetched_calls=self._state.fetched_calls + len(reports) - len(refused))
            for id, reason in refused.items():
                self._skip(id, reason)

    async def _report_of(self, client: PlatformClient, listed: Listed) -> Fields | None:
        try:
            return await client.report_of(listed)
        except (Rejected, Unavailable) as error:
            if platform_client.stops_every_call(error):
                raise
            _, since = self._failing.setdefault(listed.id, (listed, time.monotonic()))
            if isinstance(error, Rejected) or time.monotonic() > since + _GIVE_UP_SECONDS:
                self._skip(listed.id, str(error))
            else:
                self._note(f"A call could not be fetched, and will be tried again. {error}".replace(listed.id, "…"))
        return None

    def _skip(self, id: str, reason: str) -> None:
        self._failing.pop(id, None)
        self._skipped.add(id)
        self._state = replace(self._state, skipped_calls=self._state.skipped_calls + 1)
        # The error outlasts an erasure, so it must not hold the id.
        self._note(f"A call was skipped. {reason.replace(id, '…')}")

    def _note(self, error: str) -> None:
        if error != self._state.last_error:
            log.warning("fetching from a platform met an error", platform=self._platform.name, error=error)
        self._state = replace(self._state, last_error=error, last_error_at=now())

    async def _save(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        await platform_fetches.save(self._writer.db, self._state, self._writer.next_version())
