"""Every change to goals, monitors, experiments, alerts and reviews is stored here, and none overwrites another unseen.

A change opens its subject with `begin`, works out the new value, and saves it. It holds no lock meanwhile. If another
change was stored in between, by any process, `retried` runs it again on the newer value. A caller that gave the
version which it had read then gets CONFLICT.
"""

import asyncio
import random
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate, Generic, TypeVar

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.features import edits
from aftercall.clickhouse.features.edits import RowKey
from aftercall.schema.errors import Invalid, Mistake
from aftercall.schema.opaque import fingerprint
from aftercall.schema.times import EPOCH
from aftercall.service.checks import found
from aftercall.service.context import Arguments, Context, Result, Value

Thing = TypeVar("Thing")

_MOST_TRIES = 20


class _Overtaken(Exception):
    """Another change was stored since this one began."""


def version_of(value: object) -> str:
    """It follows from the value alone, so a form cannot get the version of one moment with the fields of another."""
    return fingerprint(value)


@dataclass(frozen=True, kw_only=True)
class Editable(Generic[Thing]):
    """One kind of thing that users change."""

    noun: str
    table: str
    key_columns: tuple[str, ...] = ("id",)
    load: Callable[Concatenate[Database, ...], Awaitable[Thing | None]]
    """Takes the values of the key."""
    as_row: Callable[[Any], Mapping[str, object]] = asdict
    generated: tuple[str, ...] = ()
    """The fields that differ when one request to create it is sent twice."""


@dataclass(frozen=True, slots=True)
class Edit(Generic[Thing]):
    context: Context
    kind: Editable[Thing]
    key: RowKey
    written_at: datetime
    stored: Thing | None
    version: str | None

    @property
    def id(self) -> str:
        return self.key.columns["id"]

    @property
    def old(self) -> Thing:
        return found(self.stored, self.kind.noun, "id")

    async def create(self, new: Thing) -> Thing:
        """A request that is sent again gets what it made the first time."""
        if self.written_at == EPOCH:
            return await self.save(new)
        kept = {name: getattr(self.stored or new, name) for name in self.kind.generated}
        if version_of(replace(new, **kept)) != version_of(self.stored):  # type: ignore[type-var]
            since = "with other values. Open it to change them" if self.stored else "and has since been deleted"
            raise Invalid(f"This {self.kind.noun} was already created, {since}.", "requestId", code=Mistake.CONFLICT)
        return self.old

    async def save(self, new: Thing) -> Thing:
        """Saving what is already stored succeeds at any version, as when the first reply was lost."""
        self.context.note(subject_name=getattr(new, "name", ""))
        if new != self.stored:
            await self._write(self.kind.as_row(new))
        return new

    async def delete(self) -> None:
        if self.stored is not None:
            await self._write({"deleted": 1})

    def require_current(self) -> None:
        if self.version not in (None, version_of(self.stored)):
            message = f"Someone else has changed this {self.kind.noun} meanwhile. Nothing was saved."
            raise Invalid(message, "version", code=Mistake.CONFLICT)

    async def _write(self, row: Mapping[str, object]) -> None:
        self.require_current()
        if not await edits.replace(self.context.db, self.key, self.written_at, row):
            raise _Overtaken


async def begin(context: Context, kind: Editable[Thing], *key: str, version: str | None = None) -> Edit[Thing]:
    """With no version, the change applies to whatever is stored."""
    row = RowKey(kind.table, dict(zip(kind.key_columns, key, strict=True)))
    written_at = await edits.last_written(context.db, row)
    stored = await kind.load(context.db, *key)
    # A call's id is kept apart, where erasure finds it.
    context.note(**{name if name == "session_id" else "subject_id": value for name, value in row.columns.items()})
    context.note(subject_name=getattr(stored, "name", ""))
    return Edit(context, kind, row, written_at, stored, version)


async def begin_new(context: Context, kind: Editable[Thing], request_id: str | None) -> Edit[Thing]:
    """The id follows from the request's, so that sending it twice makes one thing."""
    return await begin(context, kind, fingerprint(kind.table, request_id) if request_id else uuid.uuid4().hex)


def retried(
    change: Callable[Concatenate[Context, Arguments], Result[Value]],
) -> Callable[Concatenate[Context, Arguments], Result[Value]]:
    """For a function that calls `begin`. It must write nothing else until it has saved."""

    @wraps(change)
    async def until_stored(context: Context, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        for tries in range(_MOST_TRIES):
            context.forget()
            try:
                return await change(context, *args, **kwargs)
            except _Overtaken:
                await asyncio.sleep(random.uniform(0, 0.05 * tries))
        raise Invalid("Too many others are changing this right now. Try again.", code=Mistake.CONFLICT)

    return until_stored


@retried
async def delete(context: Context, kind: Editable[Any], id: str) -> str:
    edit = await begin(context, kind, id)
    found(edit.stored, kind.noun, "id")
    await edit.delete()
    return id
