"""A ClickHouse server or cluster, over HTTP."""

from collections.abc import Mapping
from contextlib import closing
from urllib.parse import unquote

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import quote_identifier
from clickhouse_connect.driver.httputil import get_pool_manager
from pydantic import HttpUrl

from aftercall.clickhouse.engine.cluster import SEE_MANUAL, prepare_server
from aftercall.clickhouse.engine.database import DATABASE, StoreError, on_cluster
from aftercall.schema.errors import CannotStart

# Our writes repeat on purpose, so the server must not drop repeats.
_SERVER_SETTINGS: dict[str, str | int] = {"deduplicate_insert": "disable"}
_CLUSTER_SETTINGS: dict[str, str | int] = {
    "insert_quorum": "auto",  # acknowledged must mean on a majority of replicas
    # These two wait only for the replicas that are up. The others catch up when they return.
    "distributed_ddl_output_mode": "throw_only_active",
    "lightweight_deletes_sync": 3,
}
_FIRST_ANSWER_SECONDS = 10
# A balancer that picks one of two servers at random goes unnoticed once in 32,768 starts.
_IDENTITY_PROBES = 16


class ServerBackend:
    def __init__(self, url: HttpUrl, cluster: str = "") -> None:
        self.cluster = cluster
        self.database = unquote((url.path or "").strip("/")) or DATABASE
        self._url = url
        self._settings = _SERVER_SETTINGS | (_CLUSTER_SETTINGS if cluster else {})
        self._sockets = get_pool_manager(maxsize=32)
        try:
            self._require_one_server()
            self._prepare_database()
        except CannotStart:
            raise
        except Exception as error:
            cause = StoreError("start-up", error).cause
            raise CannotStart(f"AFTERCALL_CLICKHOUSE_URL: cannot use {url.host}:{url.port} ({cause}).") from None

    def connect(self, settings: Mapping[str, str | int]) -> "ServerConnection":
        return ServerConnection(self._client(self.database, {**settings, **self._settings}))

    def warnings(self) -> list[str]:
        """A server's disks are watched by whoever runs it."""
        return []

    def close(self) -> None:
        self._sockets.clear()

    def _require_one_server(self) -> None:
        """A process must read what it has just written, which another replica may not have yet."""
        with closing(self._client("system", {}, _FIRST_ANSWER_SECONDS)) as client:
            if client.command("SELECT toUInt8(getSetting('cloud_mode'))"):
                raise CannotStart(
                    "AFTERCALL_CLICKHOUSE_URL: ClickHouse Cloud is not supported, "
                    f"since a read there may miss the write before it. {SEE_MANUAL}"
                )
            servers = set()
            for _ in range(_IDENTITY_PROBES):
                servers.add(client.command("SELECT serverUUID()"))
                # Some balancers choose a server for each connection.
                self._sockets.clear()
        if len(servers) > 1:
            raise CannotStart(
                f"AFTERCALL_CLICKHOUSE_URL: {len(servers)} servers answer at {self._url.host}:{self._url.port}, "
                f"so a read may miss the write before it. Name one replica, not a load balancer. {SEE_MANUAL}"
            )

    def _prepare_database(self) -> None:
        name = quote_identifier(self.database)
        with closing(self._client("system", self._settings)) as client:
            # A user who may not create databases can still use one that is there.
            if not client.command(f"EXISTS DATABASE {name}"):
                client.command(f"CREATE DATABASE IF NOT EXISTS {name}{on_cluster(self.cluster)}")
            prepare_server(client, self.database, self.cluster)

    def _client(self, database: str, settings: dict[str, str | int], answer_seconds: int = 300) -> Client:
        return clickhouse_connect.get_client(
            interface=self._url.scheme,
            host=self._url.host,
            port=self._url.port,
            username=unquote(self._url.username or "default"),
            password=unquote(self._url.password or ""),
            database=database,
            settings=settings,
            pool_mgr=self._sockets,
            autogenerate_session_id=False,
            connect_timeout=3,
            send_receive_timeout=answer_seconds,
            query_retries=0,
        )


class ServerConnection:
    def __init__(self, client: Client) -> None:
        self._client = client

    def query(self, sql: str) -> bytes:
        # Otherwise an error in mid-answer would look like a short answer.
        return self._client.raw_query(sql, fmt="JSONEachRow", settings={"wait_end_of_query": 1})

    def execute(self, sql: str) -> None:
        self._client.command(sql)

    def insert(self, table: str, format: str, data: bytes) -> None:
        self._client.raw_insert(table, insert_block=data, fmt=format)

    def close(self) -> None:
        self._client.close()
