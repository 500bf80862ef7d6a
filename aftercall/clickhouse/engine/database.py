"""Runs SQL off the event loop, with bound values and typed rows, on whichever back end it is given."""

import asyncio
import copy
import re
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import cache, partial
from typing import Annotated, Any, Protocol, Self, TypeVar, cast
from weakref import WeakValueDictionary

import orjson
import pyarrow as pa
import structlog
from clickhouse_connect.driver.exceptions import OperationalError
from msgspec import structs
from pydantic import BeforeValidator, TypeAdapter

from aftercall.clickhouse.engine.literals import bind, quoted
from aftercall.clickhouse.engine.shared_answers import Answer, SharedAnswers
from aftercall.schema.errors import Rejected, Unavailable

T = TypeVar("T")
log = structlog.get_logger()

DATABASE = "aftercall"
SNAPSHOT = "aftercall_snapshot"
"""The database that holds the embedded store's snapshot during a backup."""
DISCARD_SNAPSHOT = f"DROP DATABASE IF EXISTS {SNAPSHOT} SYNC"
SETTINGS: dict[str, str | int] = {
    "async_insert": 0,  # an acknowledged insert must be on disk
    "date_time_input_format": "best_effort",
    "date_time_output_format": "iso",
    "output_format_json_quote_64bit_integers": 0,
    "input_format_parallel_parsing": 0,  # batches are small, and its threads cost more than they save
    "output_format_parallel_formatting": 0,
    "max_query_size": 1 << 26,  # bound lists of ids are part of the text
    "max_ast_elements": 1 << 22,
    "max_expanded_ast_elements": 1 << 23,
    "max_partitions_per_insert_block": 0,  # an import may span any number of months
    "max_partition_size_to_drop": 0,  # retention must drop a day of any size
    "max_table_size_to_drop": 0,  # and a backup its snapshot
    "do_not_merge_across_partitions_select_final": 1,  # a row that is read with FINAL never changes partition
    "prefer_column_name_to_alias": 1,  # lets `max(x) AS x` stand beside a filter on x
    "use_query_condition_cache": 0,  # our conditions hold ids and times that seldom repeat, so it would only fill up
    "compile_expressions": 0,  # compiling takes longer than these queries run
    "compile_aggregate_expressions": 0,
    "compile_sort_description": 0,
}
# For small statements, starting threads costs more than they save.
ONE_THREAD: dict[str, str | int] = {"max_threads": 1, "max_insert_threads": 1}
# A call is written several times, so its words are indexed only when its small parts are merged.
LEADER_SETTINGS: dict[str, str | int] = {**ONE_THREAD, "exclude_materialize_skip_indexes_on_insert": "by_word"}
# Readers drop repeated pieces anyway, and looking for them in each insert takes a sixth of its time.
INGEST_SETTINGS: dict[str, str | int] = {**ONE_THREAD, "optimize_on_insert": 0}
API_SETTINGS: dict[str, str | int] = {
    **ONE_THREAD,
    "max_execution_time": 20,
    "max_memory_usage": 2 << 30,
    "optimize_move_to_prewhere": 0,  # it takes a tenth of a small query's time, and FINAL leaves it little to move
}
ALL_THREADS = "SETTINGS max_threads = 0"
"""Ends a SELECT that may read very many calls."""
_REPLICATED_TABLES = "SELECT table FROM system.replicas WHERE database = currentDatabase()"
_IN_COLUMN_ORDER = BeforeValidator(lambda row: [*row.values()])
_ERROR_NAME = re.compile(r"\(([A-Z][A-Z0-9_]+)\)")
# These blame the values in a statement. Any other error may pass, and to wait is safer than to drop a row.
_BAD_VALUES = re.compile(
    r"CANNOT_PARSE_\w+|CANNOT_CONVERT_TYPE|CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN|CANNOT_READ_ARRAY_FROM_TEXT"
    r"|INCORRECT_DATA|TYPE_MISMATCH|SYNTAX_ERROR|UNKNOWN_ELEMENT_OF_ENUM|SIZES_OF_ARRAYS_DONT_MATCH|DECIMAL_OVERFLOW"
    r"|ARGUMENT_OUT_OF_BOUND|VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE|TOO_LARGE_(STRING|ARRAY)_SIZE|VIOLATED_CONSTRAINT"
)


class Connection(Protocol):
    """Used by one thread."""

    def query(self, sql: str) -> bytes:
        """One JSON object a line."""

    def execute(self, sql: str) -> None: ...

    def insert(self, table: str, format: str, data: bytes) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    database: str
    cluster: str
    """Empty unless the tables are replicated."""

    def close(self) -> None: ...

    def connect(self, settings: Mapping[str, str | int]) -> Connection: ...

    def warnings(self) -> list[str]:
        """What an operator should know about the disk, in whole sentences."""


class StoreError(Unavailable):
    """`cause` is ClickHouse's name for the error. Its message can quote a transcript, so it is left out."""

    def __init__(self, operation: str, error: Exception) -> None:
        names = _ERROR_NAME.findall(str(error))
        self.cause: str = (
            names[-1] if names else "no answer" if isinstance(error, OperationalError) else type(error).__name__
        )
        # A value that cannot be encoded never reaches the store.
        self.permanent = isinstance(error, TypeError | UnicodeEncodeError) or bool(_BAD_VALUES.fullmatch(self.cause))
        super().__init__(f"The store could not run {operation} ({self.cause}).")


def is_permanent(error: Exception) -> bool:
    """Whether the same data would fail in the same way again. An outage, or a full disk, passes."""
    if isinstance(error, StoreError):
        return error.permanent
    return not isinstance(error, Unavailable | OSError | MemoryError)


def cause_of(error: Exception) -> str:
    """A name for the error that is safe to show. Its message may quote a caller."""
    return error.cause if isinstance(error, StoreError) else type(error).__name__


class Database:
    """A pool of threads with a connection each. Ingest, the analyzer and the API have their own, so none can starve."""

    def __init__(
        self,
        backend: Backend,
        *,
        threads: int,
        settings: Mapping[str, str | int] | None = None,
        permitted: Callable[[], bool] = lambda: True,
    ) -> None:
        """`permitted` is asked before each statement. It fences off a leader whose lease has run out."""
        self.name, self.cluster, self.permitted = backend.database, backend.cluster, permitted
        self._backend = backend
        self._settings = {**SETTINGS, **(settings or {})}
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="clickhouse")
        self._connections: dict[int, Connection] = {}
        self._row_filters = ""
        self._answers: WeakValueDictionary[Hashable, Answer] = WeakValueDictionary()
        self._shared: SharedAnswers | None = None
        self.account_id: str | None = None
        """The only account whose calls it shows."""

    def held_to(self, account_id: str, conditions: Mapping[str, str]) -> Self:
        """The same pool, for reading only. The engine applies each table's condition wherever a query reads it."""
        filters = ", ".join(f"{quoted(table)}: {quoted(sql)}" for table, sql in conditions.items())
        narrowed = copy.copy(self)
        narrowed.account_id = account_id
        # Without FINAL, a filter could hide a row and show the one that it replaced.
        narrowed._row_filters = f"\nSETTINGS final = 1, additional_table_filters = {{{filters}}}"
        return narrowed

    def sharing_answers(self) -> Self:
        """The same pool, for one request that changes nothing."""
        sharing = copy.copy(self)
        sharing._shared = SharedAnswers(self._answers)
        return sharing

    async def select(self, name: str, row: type[T], sql: str, /, **values: object) -> list[T]:
        """Rows as instances of `row`, whose fields are the columns."""
        parse, text = _parser(cast(Hashable, row)), bind(sql, values) + self._row_filters
        ask = partial(self._run, name, lambda c: c.query(text), lambda data: [*map(parse, data.splitlines())])
        return await (self._shared.get((parse, text), ask) if self._shared else ask())

    async def first(self, name: str, row: type[T], sql: str, /, **values: object) -> T | None:
        return next(iter(await self.select(name, row, sql, **values)), None)

    async def scan(self, name: str, row: type[T], sql: str, /, **values: object) -> list[T]:
        """As `select`, on every core."""
        return await self.select(name, row, f"{sql} {ALL_THREADS}", **values)

    async def column(self, name: str, kind: type[T], sql: str, /, **values: object) -> list[T]:
        """The values of a query's only column."""
        rows = await self.select(name, dict[str, kind], sql, **values)  # type: ignore[valid-type]
        return [value for row in rows for value in row.values()]

    async def tuples(self, name: str, row: type[T], sql: str, /, **values: object) -> list[T]:
        """Rows as tuples of their columns."""
        return await self.select(name, cast(type[T], Annotated[row, _IN_COLUMN_ORDER]), sql, **values)

    async def execute(self, name: str, sql: str, /, **values: object) -> None:
        await self._write(name, lambda c: c.execute(bind(sql, values)))

    async def insert(self, table: str, rows: Iterable[object]) -> None:
        """Rows are dataclasses or dicts. They are on disk when this returns."""
        if rows := list(rows):
            await self._insert(table, "JSONEachRow", lambda: b"\n".join(map(_encode, rows)))

    async def insert_first(self, table: str, row: object, token: str) -> None:
        """Does nothing if a recent insert had the same token. The table needs a deduplication window."""
        target = f"{table} SETTINGS deduplicate_insert = 'enable', insert_deduplication_token = {quoted(token)}"
        await self._write(f"insert into {table}", lambda c: c.insert(target, "JSONEachRow", _encode(row)))

    async def insert_arrow(self, table: str, rows: pa.Table) -> None:
        if len(rows):
            await self._insert(table, "ArrowStream", lambda: _arrow_stream(rows))

    async def insert_native(self, table: str, blocks: bytes) -> None:
        await self._insert(table, "Native", lambda: blocks)

    async def ping(self) -> None:
        await self.column("ping", int, "SELECT 1")

    def storage_warnings(self) -> list[str]:
        return self._backend.warnings()

    async def sync(self, *tables: str) -> None:
        """Waits until this replica has what the others have written to these tables, or to all."""
        if self.cluster:
            for table in tables or await self.column("replicas", str, _REPLICATED_TABLES):
                await self.execute("sync_replica", f"SYSTEM SYNC REPLICA {table} LIGHTWEIGHT")

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        for connection in self._connections.values():
            connection.close()

    async def _insert(self, table: str, format: str, encode: Callable[[], bytes]) -> None:
        await self._write(f"insert into {table}", lambda c: c.insert(table, format, encode()))

    async def _write(self, name: str, work: Callable[[Connection], None]) -> None:
        if self._row_filters:
            raise Rejected("This token may only read.")
        await self._run(name, work, _same)

    async def _run(self, name: str, work: Callable[[Connection], Any], decode: Callable[[Any], T]) -> T:
        def run() -> T:
            if not self.permitted():
                raise Unavailable("This process no longer leads.")
            try:
                result = work(self._connection())
            except Exception as error:
                log.debug("store error", operation=name, detail=str(error))
                raise StoreError(name, error) from None
            return decode(result)

        return await asyncio.get_running_loop().run_in_executor(self._pool, run)

    def _connection(self) -> Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._backend.connect(self._settings)
        return self._connections[thread]


def columns_of(row: Any) -> str:
    """For a SELECT that fills this dataclass."""
    return ", ".join(field.name for field in fields(row))


def on_cluster(cluster: str) -> str:
    return f" ON CLUSTER {quoted(cluster)}" if cluster else ""


@cache
def _parser(row: Any) -> Callable[[bytes], Any]:
    return TypeAdapter(row).validator.validate_json


def _encode(row: object) -> bytes:
    return orjson.dumps(row, default=structs.asdict)


def _arrow_stream(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    data: bytes = sink.getvalue().to_pybytes()
    return data


def _same(value: T) -> T:
    return value
