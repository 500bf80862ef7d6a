"""ClickHouse inside this process, through chdb."""

import errno
import fcntl
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

import chdb
from chdb.state.sqlitelike import Connection

from aftercall.clickhouse.engine import definitions
from aftercall.clickhouse.engine.database import DATABASE, DISCARD_SNAPSHOT
from aftercall.clickhouse.engine.disk import Disk
from aftercall.clickhouse.engine.disk_watcher import DiskWatcher, part_sizes
from aftercall.clickhouse.engine.failed_writes import FailedWrites
from aftercall.clickhouse.engine.write_gate import WriteGate
from aftercall.schema.errors import CannotStart

_CONFIG = Path(__file__).with_name("embedded.xml")

_COMMENTS = r"(?:\s|--.*\n)*"
_DEFINES = re.compile(rf"{_COMMENTS}(CREATE|ALTER TABLE \S+\s+(ADD|MODIFY|RENAME|RESET|COMMENT|DROP (?!PART)))")
_MUTATES = re.compile(rf"{_COMMENTS}(?:DELETE FROM|ALTER TABLE(?= \S+\s+(?:DELETE|UPDATE|APPLY))) (\S+)")
_NO_ROOM = re.compile(f"{os.strerror(errno.ENOSPC)}|{os.strerror(errno.EDQUOT)}|While checking access for disk")


class EmbeddedBackend:
    """Holds the data folder, and keeps the engine running, until it is closed."""

    database, cluster = DATABASE, ""

    def __init__(self, data_dir: Path, *, must_be_empty: bool = False) -> None:
        self.path = data_dir.resolve() / "clickhouse"
        if "?" in str(self.path):
            raise CannotStart(f"AFTERCALL_DATA_DIR: the embedded store cannot open a path with a '?': {data_dir}")
        self._lock = _lock(data_dir, must_be_empty)
        self.writes = WriteGate()
        self.disk = Disk(self.path)
        try:
            with self.disk.room_to_start():
                self.failed_writes = FailedWrites(self.path, self.disk.drop_ballast)
                self._engine = self._start_engine()
        except (OSError, RuntimeError) as error:
            if isinstance(error, OSError) or _NO_ROOM.search(str(error)):
                raise CannotStart(f"Cannot write to {data_dir}. Check its disk's room, quota and health.") from None
            raise
        # A crash during a backup leaves its snapshot, which would keep erased calls on disk.
        self._engine.query(DISCARD_SNAPSHOT)
        self._watcher = DiskWatcher(self._engine, self.disk, self.failed_writes)

    def connect(self, settings: Mapping[str, str | int]) -> "EmbeddedConnection":
        return EmbeddedConnection(self, settings)

    def warnings(self) -> list[str]:
        return self._watcher.warnings()

    def close(self) -> None:
        self._watcher.stop()
        self._engine.close()
        os.close(self._lock)

    def _start_engine(self) -> Connection:
        address = f"{self.path}?config-file={_CONFIG}"
        if (self.path / "metadata" / f"{DATABASE}.sql").exists():
            return chdb.connect(address)
        with definitions.changing(self.path):
            engine = chdb.connect(address)
            self.failed_writes.watch(engine)
            with self.failed_writes.checked(engine):
                engine.query(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")
        return engine


class EmbeddedConnection:
    def __init__(self, backend: EmbeddedBackend, settings: Mapping[str, str | int]) -> None:
        self._path, self._writes, self._disk = backend.path, backend.writes, backend.disk
        self._failed_writes = backend.failed_writes
        self._someone_waits = "max_execution_time" in settings
        self._session = chdb.connect(str(self._path))
        self._session.query(f"USE {DATABASE}")
        self._session.query("SET " + ", ".join(f"{name} = {value!r}" for name, value in settings.items()))

    def query(self, sql: str) -> bytes:
        def run() -> bytes:
            answer: bytes = self._session.query(sql, "JSONEachRow").bytes()
            return answer

        # The check costs half a millisecond. The leader always pays it, since it stores what it makes of an answer.
        # So does a list of tables, which would leave out one that is closed for repair.
        if self._someone_waits and "system." not in sql:
            repairs = self._failed_writes.repairs
            try:
                return run()
            except Exception:
                if not self._failed_writes.happened_since(self._session, repairs):
                    raise
        return self._failed_writes.read(self._session, run)

    def blocks(self, sql: str) -> Iterator[bytes]:
        """The answer in ClickHouse's Native format, without holding all of it."""
        with self._session.send_query(sql, "Native") as stream:
            for chunk in stream:
                yield chunk.bytes()

    def execute(self, sql: str) -> None:
        verb = sql.split(maxsplit=1)[0]
        if mutation := _MUTATES.match(sql):
            self._disk.require_to_rewrite(*part_sizes(self._session, mutation[1]))
        elif verb == "INSERT":
            self._disk.require(len(sql))
        else:
            self._disk.make_room()
        if verb in ("DELETE", "ALTER", "OPTIMIZE"):
            self._failed_writes.resume_merges(self._session)
        with self._writing(defines=bool(_DEFINES.match(sql))):
            self._session.query(sql)
        if verb == "DROP":
            # Only a backup and a restore go on after a failed definition, and they drop what they had made.
            definitions.forget_copy(self._path)

    def insert(self, table: str, format: str, data: bytes) -> None:
        self._disk.require(len(data), table)
        with self._writing(), self._session.send_insert(f"INSERT INTO {table}", format) as insert:
            insert.append(data)
            insert.finish()

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _writing(self, *, defines: bool = False) -> Iterator[None]:
        try:
            with (
                self._writes.entered(),
                definitions.changing(self._path) if defines else nullcontext(),
                self._failed_writes.checked(self._session),
            ):
                yield
        except Exception as error:
            # A quota can also stop the engine from making a folder, which it reports and does not count.
            if _NO_ROOM.search(str(error)):
                self._disk.drop_ballast()
            raise


def _lock(data_dir: Path, must_be_empty: bool) -> int:
    """The engine locks its folder too, but says so in a page of its own log."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(data_dir, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The root of a fresh disk holds this one folder.
        if must_be_empty and any(entry.name != "lost+found" for entry in data_dir.iterdir()):
            raise CannotStart(f"The data folder {data_dir} is not empty. Move it away, or set AFTERCALL_DATA_DIR.")
        (data_dir / "clickhouse").mkdir(mode=0o700, exist_ok=True)
    except BlockingIOError:
        raise CannotStart(
            f"The data folder {data_dir} is locked by another aftercall. Stop it, or set AFTERCALL_DATA_DIR."
        ) from None
    except OSError as error:
        raise CannotStart(f"AFTERCALL_DATA_DIR: cannot use {data_dir}: {error.strerror}") from None
    return folder
