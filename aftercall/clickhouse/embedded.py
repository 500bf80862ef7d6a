"""ClickHouse inside this process, through chdb."""

import fcntl
import os
from collections.abc import Mapping
from pathlib import Path

import chdb
import clickhouse_connect

from aftercall.clickhouse.database import DATABASE
from aftercall.schema.errors import CannotStart

_CONFIG = Path(__file__).with_name("embedded.xml")


class EmbeddedBackend:
    """Holds the data folder, and keeps the engine running, until it is closed."""

    database, cluster = DATABASE, ""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir.resolve() / "clickhouse"
        if "?" in str(self.path):
            raise CannotStart(f"AFTERCALL_DATA_DIR: the embedded store cannot open a path with a '?': {data_dir}")
        self._lock = _lock(data_dir)
        self._engine = chdb.connect(f"{self.path}?config-file={_CONFIG}")
        self._engine.query(f"CREATE DATABASE IF NOT EXISTS {DATABASE}")

    def connect(self, settings: Mapping[str, str | int]) -> "EmbeddedConnection":
        return EmbeddedConnection(self.path, settings)

    def close(self) -> None:
        self._engine.close()
        os.close(self._lock)


class EmbeddedConnection:
    def __init__(self, path: Path, settings: Mapping[str, str | int]) -> None:
        self._client = clickhouse_connect.get_client(
            interface="chdb", path=str(path), database=DATABASE, settings=dict(settings)
        )
        # clickhouse-connect inserts through a temporary file, which a crash would leave behind with callers' words.
        self._inserts = chdb.connect(str(path))
        self._inserts.query(f"USE {DATABASE}")
        self._inserts.query("SET " + ", ".join(f"{name} = {value!r}" for name, value in settings.items()))

    def query(self, sql: str) -> bytes:
        return self._client.raw_query(sql, fmt="JSONEachRow")

    def execute(self, sql: str) -> None:
        self._client.command(sql)

    def insert(self, table: str, format: str, data: bytes) -> None:
        with self._inserts.send_insert(f"INSERT INTO {table}", format) as insert:
            insert.append(data)
            insert.finish()

    def close(self) -> None:
        self._client.close()
        self._inserts.close()


def _lock(data_dir: Path) -> int:
    """The engine locks its folder too, but says so in a page of its own log."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        (data_dir / "clickhouse").mkdir(mode=0o700, exist_ok=True)
        folder = os.open(data_dir, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CannotStart(
            f"The data folder {data_dir} is locked by another aftercall. Stop it, or set AFTERCALL_DATA_DIR."
        ) from None
    except OSError as error:
        raise CannotStart(f"AFTERCALL_DATA_DIR: cannot use {data_dir}: {error.strerror}") from None
    return folder
