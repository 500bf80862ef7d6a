"""Runs a dashboard's SQL as Grafana's ClickHouse data source would, as the user that docker/ sets up."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import clickhouse_connect

DOCKER = Path(__file__).parents[2] / "docker"
PASSWORD = "grafana-password"
DASHBOARDS = {file.stem: json.loads(file.read_text()) for file in (DOCKER / "grafana/dashboards").glob("*.json")}
QUERIES = {
    (name, panel["title"]): panel["targets"][0]["rawSql"]
    for name, dashboard in DASHBOARDS.items()
    for panel in dashboard["panels"]
    if "targets" in panel
}
# It leaves out the demo's first days, so that a panel which ignores the time range is caught.
SINCE = (datetime.now(UTC) - timedelta(days=10)).replace(microsecond=0)
UNTIL = SINCE + timedelta(days=11)


def engine_config(folder):
    """The files that Compose mounts, in the places where the image has them."""
    for name, place in {"server.xml": "config.d", "grafana-user.xml": "users.d"}.items():
        (folder / place).mkdir()
        shutil.copy(DOCKER / "clickhouse" / name, folder / place)
    users = "<profiles><default/></profiles><users><default><password/><profile>default</profile></default></users>"
    (folder / "users.xml").write_text(f"<clickhouse>{users}</clickhouse>")
    (folder / "config.xml").write_text(f"<clickhouse><users_config>{folder}/users.xml</users_config></clickhouse>")
    return folder / "config.xml"


class Grafana:
    def __init__(self, port):
        self.client = clickhouse_connect.get_client(
            host="127.0.0.1",
            port=port,
            username="grafana",
            password=PASSWORD,
            database="aftercall",
            settings={"max_execution_time": 64},
            autogenerate_session_id=False,
        )

    def rows(self, sql):
        quoting = {"output_format_json_quote_64bit_integers": 0}
        lines = self.client.raw_query(sql, fmt="JSONCompactEachRow", settings=quoting).splitlines()
        return [tuple(json.loads(line)) for line in lines]

    def options(self, dashboard, place=0):
        """The values of one of its variables, by their text."""
        variable = DASHBOARDS[dashboard]["templating"]["list"][place]
        return {text: value for value, text in self.rows(variable["query"])}

    def panel(self, dashboard, title, chosen=(), slice="all"):
        """With one point a day. `chosen` holds the first variable's values."""
        since, until = (f"fromUnixTimestamp64Milli({time.timestamp() * 1000:.0f})" for time in (SINCE, UNTIL))
        macros = {
            r"\$__timeFilter_ms\((\w+)\)": rf"\1 >= {since} AND \1 <= {until}",
            r"\$__timeInterval\((\w+)\)": r"toStartOfInterval(toDateTime(\1), INTERVAL 86400 second)",
            r"\$\{slice:singlequote\}": f"'{slice}'",
            r"\$\{\w+:singlequote\}": ",".join(f"'{value}'" for value in chosen),
        }
        sql = QUERIES[dashboard, title]
        for macro, expansion in macros.items():
            sql = re.sub(macro, expansion, sql)
        return self.rows(sql)
