"""An import's two passes over its file: one to learn what it would do, and one to do it."""

import asyncio
import io
import sqlite3
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from aftercall.cli.client import Client, Malformed
from aftercall.cli.importing.json_file import entries
from aftercall.cli.importing.parcels import EXPECTED, REPORTS, Parcel, Route, batches, parcels
from aftercall.cli.importing.problems import Problems
from aftercall.cli.terminal import progress_bar
from aftercall.schema.errors import Forbidden, Rejected, TooLarge, Unavailable

# A file may name a call many times. A temporary table spills to disk, where a set of ids would fill memory.
_TABLES = """
    CREATE TABLE calls (id TEXT PRIMARY KEY, stored, changes, erased, judged, restored) WITHOUT ROWID;
    CREATE TABLE named_traces (id TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_ADD = """
    INSERT INTO calls VALUES (:id, :stored, :changes, :erased, :judged, :restored) ON CONFLICT (id) DO UPDATE SET
        changes = changes OR excluded.changes, judged = judged OR excluded.judged,
        restored = restored OR excluded.restored
"""
_ADD_TRACE = "INSERT OR IGNORE INTO named_traces VALUES (?)"
# A trace is listed as a call of its own until some part of the file names its call.
_TOTALS = """
    SELECT total(changes AND NOT stored) AS new, total(NOT changes AND NOT erased) AS unchanged,
        total(changes AND stored) AS changed, total(erased) AS erased, total(judged) AS to_judge,
        total(restored) AS restored
    FROM calls WHERE id NOT IN named_traces
"""
Answer = tuple[Route, dict[str, Any], int]
"""A route, the server's answer, and the number of parcels that it answers."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Forecast:
    """What an import would do. Each number counts calls."""

    exact: bool = True
    has_telemetry: bool = False
    """Then `to_judge` is an upper bound."""
    new: int = 0
    unchanged: int = 0
    changed: int = 0
    erased: int = 0
    to_judge: int = 0
    restored: int = 0
    judge_model: str | None = None

    @property
    def changes_anything(self) -> bool:
        # Telemetry that names no call may still join a stored one by its trace.
        return bool(self.new or self.changed or self.has_telemetry)


class Importer:
    def __init__(self, client: Client, file: IO[bytes], default_agent: str) -> None:
        self._client = client
        self._file = file
        self._default_agent = default_agent
        self._size = file.seek(0, io.SEEK_END)
        self.problems = Problems()
        """The problems that the last pass over the file found."""

    async def check(self) -> Forecast:
        """Raises `Rejected` if no entry is a call at all."""
        if all(parcel.problem for parcel in self._parcels()):
            raise Rejected(self._why_nothing_is_read())
        try:
            judge_model = (await self._client.graphql("{ analyzer { judgeModel } }"))["judgeModel"]
        except Forbidden:
            await self._client.post(REPORTS.path, b"[]")  # raises unless this token may send data
            count = sum(_most_calls(parcel) for parcel in self._parcels() if not parcel.problem)
            return Forecast(exact=False, new=max(1, count), to_judge=count)
        has_telemetry = False
        with closing(sqlite3.connect("")) as calls:
            calls.row_factory = sqlite3.Row
            calls.executescript(_TABLES)
            async with aclosing(self._pass(preview=True)) as answers:
                async for route, answer, _ in answers:
                    has_telemetry |= route is not REPORTS
                    calls.executemany(_ADD, answer["calls"])
                    calls.executemany(_ADD_TRACE, zip(answer.get("named_traces", ())))
            totals: dict[str, Any] = {name: int(n) for name, n in dict(calls.execute(_TOTALS).fetchone()).items()}
        return Forecast(**totals, has_telemetry=has_telemetry, judge_model=judge_model)

    async def send(self) -> tuple[int, bool]:
        """How many reports were stored, and whether any telemetry was."""
        sent = Counter[bool]()
        try:
            async with aclosing(self._pass(preview=False)) as answers:
                async for route, answer, count in answers:
                    sent[route is REPORTS] += answer.get("accepted", count)
        except Unavailable as error:
            stored = f"{sent.total():,} entries are stored."
            raise Unavailable(f"{error} {stored} Run the import again for the rest.") from None
        return sent[True], bool(sent[False])

    def _parcels(self) -> Iterator[Parcel]:
        return parcels(entries(self._file), self._default_agent)

    def _why_nothing_is_read(self) -> str:
        if (first := next(self._parcels(), None)) is None:
            return f"The file has no calls. {EXPECTED}"
        is_json = not all(entry.problem for entry in entries(self._file))
        advice = f" The file should be JSON or JSON Lines. {EXPECTED}" * (not is_json)
        return f"Nothing in the file can be imported. At {first.where}: {first.problem}{advice}"

    async def _pass(self, *, preview: bool) -> AsyncGenerator[Answer, None]:
        self.problems = Problems()
        with progress_bar() as bar, ThreadPoolExecutor(1) as reader:
            task = bar.add_task("Checking" if preview else "Importing", total=self._size)
            read_batch = partial(next, batches(self._parcels()), ())
            coming = reader.submit(read_batch)
            while batch := await asyncio.wrap_future(coming):
                coming = reader.submit(read_batch)  # while the server works on this one
                problems = {place: parcel.problem for place, parcel in enumerate(batch) if parcel.problem}
                for route in dict.fromkeys(parcel.route for parcel in batch):
                    own = {place: p.json for place, p in enumerate(batch) if p.route is route and not p.problem}
                    async for answer in self._post(route, preview, own, problems):
                        yield answer
                for place in sorted(problems):
                    self.problems.add(batch[place].where, problems[place])
                bar.update(task, completed=self._file.tell())

    async def _post(
        self, route: Route, preview: bool, jsons: dict[int, bytes], problems: dict[int, str]
    ) -> AsyncIterator[Answer]:
        """Adds to `problems`. When an answer does not say which entry is at fault, the batch is halved."""
        if not (places := list(jsons)):
            return
        answer = None
        try:
            path = route.preview_path if preview else route.path
            answer = await self._client.post(path, route.body % b",".join(jsons.values()))
            problem = _left_out(answer)
        except (Malformed, TooLarge) as error:
            problem = str(error)
        if problem and len(places) > 1:
            for half in (places[: len(places) // 2], places[len(places) // 2 :]):
                async for each in self._post(route, preview, {place: jsons[place] for place in half}, problems):
                    yield each
            return
        if problem:
            problems[places[0]] = problem
        if answer is not None:
            problems.update((places[bad["index"]], bad["message"]) for bad in answer.get("rejected", ()))
            yield route, answer, len(places)


def _left_out(answer: dict[str, Any]) -> str:
    why = answer.get("partialSuccess", {}).get("errorMessage")
    return f"Some of it is left out. {why}" if why else ""


def _most_calls(parcel: Parcel) -> int:
    return 1 if parcel.route is REPORTS else parcel.json.count(b'"traceId"') + parcel.json.count(b'"trace_id"')
