"""What one request may use, and how much of it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from strawberry.dataloader import DataLoader

from aftercall.clickhouse.engine.database import Backend, Database
from aftercall.clickhouse.team.visibility import seen_by
from aftercall.recordings import Recordings
from aftercall.schema.errors import Rejected
from aftercall.schema.settings import Settings
from aftercall.schema.team import Caller

Arguments = ParamSpec("Arguments")
Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Result = Coroutine[Any, Any, Value]

MAX_NODES = 10_000
MAX_LOOKUPS = 200


async def _unmasked(_key: str, value: str) -> str:
    return value


@dataclass(frozen=True, slots=True)
class Service:
    """What all the requests of a process share."""

    backend: Backend
    db: Database
    recordings: Recordings
    settings: Settings
    work_queued: Callable[[], None]
    """Wakes the leader, if it is in this process."""
    masked_value: Callable[[str, str], Awaitable[str]] = _unmasked
    """What masking would store for a dimension's key and value."""
    token_revoked: Callable[[], None] = lambda: None
    locks: WeakValueDictionary[Hashable, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def context_for(self, caller: Caller) -> "Context":
        return Context(self, caller, await seen_by(self.db, caller))


class Context:
    def __init__(self, service: Service, caller: Caller, db: Database) -> None:
        self.service, self.settings, self.caller = service, service.settings, caller
        self.db = db
        """It shows only what the caller may see."""
        self.noted: dict[str, Any] = {}
        self._loaders: dict[Hashable, DataLoader[Any, Any]] = {}
        self._nodes = 0
        self._lookups = 0

    @cached_property
    def unfiltered(self) -> "Context":
        """For tables that do not know a row's account. Check what it gives before showing it."""
        return self if self.db.account_id is None else Context(self.service, self.caller, self.service.db)

    def sharing_answers(self) -> "Context":
        """For a mutation's reads before it writes. They may use what other requests ask from now on."""
        return Context(self.service, self.caller, self.db.sharing_answers())

    def note(self, **parts: str | int) -> None:
        """Says what the change under way is about, in the fields of its `AuditEntry`."""
        self.noted |= parts

    def forget(self) -> None:
        """What was read before a change is out of date after it."""
        self._loaders.clear()

    @asynccontextmanager
    async def alone(self, *name: Hashable) -> AsyncIterator[None]:
        """Within this process, requests take turns in the blocks of one name. Each reads afresh."""
        async with self.service.locks.setdefault(name, asyncio.Lock()):
            self.forget()
            yield

    def count_nodes(self, count: int) -> None:
        self._nodes += count
        if self._nodes > MAX_NODES:
            raise Rejected(f"The query asks for over {MAX_NODES:,} nodes. Ask for smaller pages.")

    def loader(self, name: Hashable, fetch_all: Callable[[list[Any]], Awaitable[list[Any]]]) -> DataLoader[Any, Any]:
        if name not in self._loaders:
            self._lookups += 1
            if self._lookups > MAX_LOOKUPS:
                raise Rejected(f"The query needs over {MAX_LOOKUPS} different look-ups. Split it.")
            self._loaders[name] = DataLoader(fetch_all)
        return self._loaders[name]


def batched(
    fetch: Callable[Concatenate[Database, Sequence[Key], Arguments], Awaitable[Mapping[Key, Value]]],
) -> Callable[Concatenate[Context, Key, Arguments], Result[Value | None]]:
    """A read by key. Within a request, those that differ only in their key share one query."""

    async def read(context: Context, key: Key, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value | None:
        async def fetch_all(keys: list[Key]) -> list[Value | None]:
            found = await fetch(context.db, keys, *args, **kwargs)
            return [found.get(key) for key in keys]

        value: Value | None = await context.loader((fetch, args, *kwargs.items()), fetch_all).load(key)
        return value

    return read


def once(
    fetch: Callable[Concatenate[Database, Arguments], Awaitable[Value]],
) -> Callable[Concatenate[Context, Arguments], Result[Value]]:
    """A read whose answer is kept for the rest of the request."""

    async def read(context: Context, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        async def fetch_all(_: list[None]) -> list[Value]:
            return [await fetch(context.db, *args, **kwargs)]

        value: Value = await context.loader((fetch, args, *kwargs.items()), fetch_all).load(None)
        return value

    return read
