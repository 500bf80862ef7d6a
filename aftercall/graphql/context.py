"""What one request may use, and how much of it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import strawberry
from strawberry.dataloader import DataLoader

from aftercall.clickhouse.engine.database import Database
from aftercall.schema.errors import Rejected
from aftercall.schema.settings import Settings

Arguments = ParamSpec("Arguments")
Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

MAX_NODES = 10_000
MAX_LOOKUPS = 200


class Context:
    def __init__(
        self, db: Database, settings: Settings, work_queued: Callable[[], None], editing: asyncio.Lock
    ) -> None:
        self.db = db
        self.settings = settings
        self.work_queued = work_queued
        """Wakes the leader, if it is in this process."""
        self.editing = editing
        """Shared by every request of this process."""
        self._loaders: dict[Hashable, DataLoader[Any, Any]] = {}
        self._nodes = 0
        self._lookups = 0

    async def load(
        self,
        fetch: Callable[Concatenate[Database, Sequence[Key], Arguments], Awaitable[Mapping[Key, Value]]],
        key: Key,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value | None:
        """Fields that ask for different keys with the same arguments share one query."""

        async def fetch_all(keys: list[Key]) -> list[Value | None]:
            found = await fetch(self.db, keys, *args, **kwargs)
            return [found.get(key) for key in keys]

        value: Value | None = await self._loader((fetch, args, *kwargs.items()), fetch_all).load(key)
        return value

    async def once(
        self,
        fetch: Callable[Concatenate[Database, Arguments], Awaitable[Value]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        """Fields that ask the same thing share the answer."""

        async def fetch_all(_: list[None]) -> list[Value]:
            return [await fetch(self.db, *args, **kwargs)]

        value: Value = await self._loader((fetch, args, *kwargs.items()), fetch_all).load(None)
        return value

    def forget(self) -> None:
        """What was read before a mutation is out of date after it."""
        self._loaders.clear()

    def count_nodes(self, count: int) -> None:
        self._nodes += count
        if self._nodes > MAX_NODES:
            raise Rejected(f"The query asks for over {MAX_NODES:,} nodes. Ask for smaller pages.")

    def _loader(self, name: Hashable, fetch_all: Callable[[list[Any]], Awaitable[list[Any]]]) -> DataLoader[Any, Any]:
        if name not in self._loaders:
            self._lookups += 1
            if self._lookups > MAX_LOOKUPS:
                raise Rejected(f"The query needs over {MAX_LOOKUPS} different look-ups. Split it.")
            self._loaders[name] = DataLoader(fetch_all)
        return self._loaders[name]


Info = strawberry.Info[Context, None]
