"""What start-up checks of a server or cluster, and how a new replica gets its tables."""

import re
from dataclasses import dataclass
from uuid import UUID

import structlog
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from aftercall.clickhouse.engine.database import StoreError
from aftercall.clickhouse.engine.literals import bind
from aftercall.schema.errors import CannotStart

log = structlog.get_logger()

SEE_MANUAL = "See docs/production.md."

LEDGER_ENGINE = "SELECT engine FROM system.tables WHERE database = {database:String} AND name = 'migrations'"
SHARDS = "SELECT uniqExact(shard_num) FROM system.clusters WHERE cluster = {cluster:String}"
# Views follow the tables that they read. The list of migrations goes last, so that a copy which was cut short resumes.
DEFINITIONS = """
    SELECT name, uuid, create_table_query FROM clusterAllReplicas({cluster:String}, system.tables)
    WHERE database = {database:String}
    ORDER BY name = 'migrations', engine = 'View', metadata_modification_time DESC LIMIT 1 BY name
"""
_CREATE = re.compile(r"CREATE (TABLE|VIEW) ((?:`(?:[^`\\]|\\.)+`|\w+)\.\w+)")


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    uuid: UUID
    statement: str

    def with_same_identity(self) -> str:
        """A table's path in Keeper may hold its UUID, and only replicas with one path share their rows."""
        return _CREATE.sub(rf"CREATE \1 IF NOT EXISTS \2 UUID '{self.uuid}'", self.statement, count=1)


def prepare_server(client: Client, database: str, cluster: str) -> None:
    """Raises `CannotStart` unless this server will hold the same tables as every other that aftercall uses."""
    engines = client.query(bind(LEDGER_ENGINE, {"database": database})).result_rows
    if engines:
        _refuse_other_layout(engines[0][0].startswith("Replicated"), cluster)
    elif cluster:
        _refuse_shards(client, cluster)
        _copy_tables(client, _definitions(client, database, cluster))


def _refuse_other_layout(is_replicated: bool, cluster: str) -> None:
    if is_replicated and not cluster:
        raise CannotStart("The store's tables are replicated. Name their cluster in AFTERCALL_CLICKHOUSE_CLUSTER.")
    if cluster and not is_replicated:
        raise CannotStart(
            "The store's tables are not replicated. Unset AFTERCALL_CLICKHOUSE_CLUSTER, or use a new database."
        )


def _refuse_shards(client: Client, cluster: str) -> None:
    # ON CLUSTER expands a macro in the name, and system.clusters does not.
    name = re.sub(r"\{(\w+)\}", lambda macro: _macro(client, macro[1]), cluster)
    ((shards,),) = client.query(bind(SHARDS, {"cluster": name})).result_rows
    if shards != 1:
        found = f"has {shards} shards, and aftercall needs one" if shards else "is not in the server's system.clusters"
        raise CannotStart(f"AFTERCALL_CLICKHOUSE_CLUSTER: the cluster {name!r} {found}.")


def _macro(client: Client, name: str) -> str:
    return str(client.command(bind("SELECT getMacro({name:String})", {"name": name})))


def _definitions(client: Client, database: str, cluster: str) -> list[Definition]:
    """One replica can tell what the tables are, but only all of them can tell that there are none."""
    sql = bind(DEFINITIONS, {"database": database, "cluster": cluster})
    try:
        rows = client.query(sql, settings={"skip_unavailable_shards": 1}).result_rows
        if not any(name == "migrations" for name, _, _ in rows):
            rows = client.query(sql, settings={"skip_unavailable_shards": 0}).result_rows
    except DatabaseError as error:
        raise CannotStart(
            "This replica does not have aftercall's tables, and could not ask every other replica whether they do "
            f"({StoreError('start-up', error).cause}). {SEE_MANUAL}"
        ) from None
    return [Definition(*row) for row in rows]


def _copy_tables(client: Client, definitions: list[Definition]) -> None:
    """Each table then fetches its rows by itself."""
    for definition in definitions:
        try:
            client.command(definition.with_same_identity())
        except DatabaseError as error:
            if StoreError("start-up", error).cause != "REPLICA_ALREADY_EXISTS":
                raise
            raise CannotStart(
                "Keeper already has a replica of this name. If this server replaces it, run SYSTEM DROP REPLICA on "
                f"another replica. Otherwise give this one a {{replica}} macro of its own. {SEE_MANUAL}"
            ) from None
    if definitions:
        log.info("joined the cluster", tables=len(definitions))
