"""ClickHouse inside this process, through chdb."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path

import chdb

from aftercall.clickhouse.backup.snapshot import DISCARD
from aftercall.clickhouse.engine.database import DATABASE
from aftercall.clickhouse.engine.disk import room_for
from aftercall.clickhouse.engine.write_gate import WriteGate
from aftercall.schema.errors import CannotStart

_CONFIG = Path(__file__).with_name("embedded.xml")


class EmbeddedBackend:
    """Holds the data folder, and keeps the engine running, until it is closed."""

    database, cluster = DATABASE, ""

    def __init__(self, data_dir: Path, *, must_be_empty: bool = False) -> None:
        self.path = data_dir.resolve() / "clickhouse"
        if "?" in str(self.path):
            raise CannotStart(f"AFTERCALL_DATA_DIR: the embedded store cannot open a path with a '?': {data_dir}")
        self._lock = _lock(data_dir, must_be_empty)
        self.writes = WriteGate()
        self._engine = chdb.connect(f"{self.path}?config-file={_CONFIG}")
        self._engine.query(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")
        # A crash during a backup leaves its snapshot, which would keep erased calls on disk.
        self._engine.query(DISCARD)

    def connect(self, settings: Mapping[str, str | int]) -> "EmbeddedConnection":
        return EmbeddedConnection(self.path, settings, self.writes)

    def close(self) -> None:
        self._engine.close()
        os.close(self._lock)


class EmbeddedConnection:
    def __init__(self, path: Path, settings: Mapping[str, str | int], writes: WriteGate) -> None:
        self._path = path
        self._writes = writes
        self._session = chdb.connect(str(path))
        self._session.query(f"USE {DATABASE}")
        self._session.query("SET " + ", ".join(f"{name} = {value!r}" for name, value in settings.items()))

    def query(self, sql: str) -> bytes:
        answer: bytes = self._session.query(sql, "JSONEachRow").bytes()
        return answer

    def blocks(self, sql: str) -> Iterator[bytes]:
        """The answer in ClickHouse's Native format, without holding all of it."""
        with self._session.send_query(sql, "Native") as stream:
            for chunk in stream:
                yield chunk.bytes()

    def execute(self, sql: str) -> None:
        grows = sql.lstrip().startswith(("INSERT", "CREATE"))
        with self._writes.entered(), room_for(self._path, "", len(sql), self.query) if grows else nullcontext():
            self._session.query(sql)

    def insert(self, table: str, format: str, data: bytes) -> None:
        with (
            self._writes.entered(),
            room_for(self._path, table, len(data), self.query),
            self._session.send_insert(f"INSERT INTO {table}", format) as insert,
        ):
            insert.append(data)
            insert.finish()

    def close(self) -> None:
        self._session.close()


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
