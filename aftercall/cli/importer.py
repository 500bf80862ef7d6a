"""An import's two passes over its file: one to learn what it would do, and one to do it."""

import io
import sqlite3
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import IO, Any

from rich.console import Console
from rich.progress import Progress

from aftercall.cli.client import Client, Forbidden, Malformed
from aftercall.cli.report_file import Entry, entries
from aftercall.schema.errors import Rejected, TooLarge, Unavailable
from aftercall.schema.report import encodable_json

_BATCH_REPORTS = 1_000
_BATCH_BYTES = 4 << 20

# A file may name a call many times. A temporary table spills to disk, where a set of ids would fill memory.
_CALLS = "CREATE TABLE calls (id TEXT PRIMARY KEY, stored, changes, erased, judged, restored) WITHOUT ROWID"
_ADD = """
    INSERT INTO calls VALUES (:id, :stored, :changes, :erased, :judged, :restored) ON CONFLICT (id) DO UPDATE SET
        changes = changes OR excluded.changes, judged = judged OR excluded.judged,
        restored = restored OR excluded.restored
"""
_TOTALS = """
    SELECT total(changes AND NOT stored) AS new, total(NOT changes AND NOT erased) AS unchanged,
        total(changes AND stored) AS changed, total(erased) AS erased, total(judged) AS to_judge,
        total(restored) AS restored
    FROM calls
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Forecast:
    """Counts of calls, but for `bad`, which counts entries of the file."""

    exact: bool = True
    new: int = 0
    unchanged: int = 0
    changed: int = 0
    erased: int = 0
    to_judge: int = 0
    restored: int = 0
    bad: int = 0
    judge_model: str | None = None

    @property
    def changes_anything(self) -> bool:
        return bool(self.new or self.changed)


class Importer:
    def __init__(self, client: Client, file: IO[bytes]) -> None:
        self._client = client
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._bad = 0

    async def check(self) -> Forecast:
        """Tells each bad entry. Raises `Rejected` if the file holds no JSON object at all."""
        if all(entry.problem for entry in entries(self._file)):
            first = next(entries(self._file), None)
            why = f" Its first problem is at {first.where}: {first.problem}" if first else ""
            raise Rejected(f"The file has no session reports.{why}")
        try:
            judge_model = (await self._client.graphql("{ analyzer { judgeModel } }"))["judgeModel"]
        except Forbidden:
            await self._client.post("v1/sessions", b"[]")  # raises unless this token may send data
            count = sum(not entry.problem for entry in entries(self._file))
            return Forecast(exact=False, new=max(1, count), to_judge=count)
        with closing(sqlite3.connect("")) as calls:
            calls.row_factory = sqlite3.Row
            calls.execute(_CALLS)
            async with aclosing(self._pass("Checking", "api/import-preview", tell_problems=True)) as answers:
                async for answer in answers:
                    calls.executemany(_ADD, answer["calls"])
            totals: dict[str, Any] = {name: int(n) for name, n in dict(calls.execute(_TOTALS).fetchone()).items()}
        return Forecast(**totals, bad=self._bad, judge_model=judge_model)

    async def send(self, *, tell_problems: bool) -> tuple[int, int]:
        """How many reports were stored, and how many entries were bad."""
        sent = 0
        try:
            async with aclosing(self._pass("Importing", "v1/sessions", tell_problems)) as answers:
                async for answer in answers:
                    sent += answer["accepted"]
        except Unavailable as error:
            raise Unavailable(f"{error} {sent:,} reports are stored. Run the import again for the rest.") from None
        return sent, self._bad

    async def _pass(self, title: str, path: str, tell_problems: bool) -> AsyncGenerator[dict[str, Any], None]:
        self._bad = 0
        with Progress(console=self._console, transient=True, disable=not self._console.is_terminal) as bar:
            task = bar.add_task(title, total=self._size)
            for batch in _batches(entries(self._file)):
                problems = {place: entry.problem for place, entry in enumerate(batch) if entry.problem}
                readable = {
                    place: encodable_json(entry.value) for place, entry in enumerate(batch) if not entry.problem
                }
                async for answer in self._post(path, readable, problems):
                    yield answer
                self._bad += len(problems)
                for place in sorted(problems) if tell_problems else ():
                    self._console.print(f"{batch[place].where}: {problems[place]}")
                bar.update(task, completed=self._file.tell())

    async def _post(
        self, path: str, reports: dict[int, bytes], problems: dict[int, str]
    ) -> AsyncIterator[dict[str, Any]]:
        """Adds to `problems`. A batch that is refused whole is halved, until the report at fault is alone."""
        if not (places := list(reports)):
            return
        try:
            answer = await self._client.post(path, b"[%b]" % b",".join(reports.values()))
        except (Malformed, TooLarge) as error:
            if len(places) == 1:
                problems[places[0]] = str(error)
                return
            for half in (places[: len(places) // 2], places[len(places) // 2 :]):
                async for answer in self._post(path, {place: reports[place] for place in half}, problems):
                    yield answer
        else:
            problems.update((places[bad["index"]], bad["message"]) for bad in answer["rejected"])
            yield answer


def _batches(source: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in source:
        length = len(encodable_json(entry.value))
        if batch and (len(batch) == _BATCH_REPORTS or size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += length
    if batch:
        yield batch
