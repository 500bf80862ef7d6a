"""The real engine behind a small stand-in for ClickHouse's HTTP interface. It trusts its caller: for tests only.

python clickhouse_front.py FOLDER PORT [CONFIG_FILE]
"""

import asyncio
import re
import sys
from base64 import b64decode
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue

import chdb
from aiohttp import web

TRANSPORT = {"query", "database", "default_format", "client_protocol_version", "query_id", "wait_end_of_query"}
INSERT = re.compile(rb"\s*(INSERT INTO \S+(?: ?\([^()]*\))?)\s+FORMAT (\w+)[ \t]*\n?")
FORMAT = re.compile(r"\sFORMAT (\w+)\s*$")

# Opening a session takes longer than most queries, so each is kept for the next request with the same settings.
idle_sessions = defaultdict(SimpleQueue)


@contextmanager
def session(store, database, settings):
    idle = idle_sessions[store, database, settings]
    try:
        connection = idle.get_nowait()
    except Empty:
        connection = open_session(store, database, settings)
    with ExitStack() as on_error:
        on_error.callback(connection.close)
        yield connection
        on_error.pop_all()
    idle.put(connection)


def open_session(store, database, settings):
    connection = chdb.connect(store)
    if database:
        connection.query("USE {name:Identifier}", params={"name": database})
    if settings:
        connection.query(f"SET {settings}")
    return connection


def close_idle_sessions():
    for key in list(idle_sessions):
        idle = idle_sessions[key]
        with suppress(Empty):
            while True:
                idle.get_nowait().close()


def run(store, options, body):
    # Rows are not copied if they came apart from their statement, since a benchmark times another program through this.
    text, data = (options["query"].encode(), body) if "query" in options else (body, b"")
    if text.startswith(b"DROP DATABASE"):
        close_idle_sessions()
    settings = ", ".join(f"{name} = {value!r}" for name, value in options.items() if name not in TRANSPORT)
    with session(store, options.get("database"), settings) as connection:
        if insert := INSERT.match(text):
            with connection.send_insert(insert[1].decode(), insert[2].decode()) as rows:
                rows.append(data or text[insert.end() :])
                rows.finish()
            return b""
        named = FORMAT.search(text.decode())
        return connection.query(text.decode(), named[1] if named else "TabSeparated").bytes()


def main(folder, port, config_file=None):
    async def handle(request):
        user, _, password = b64decode(request.headers.get("Authorization", "")[len("Basic ") :]).decode().partition(":")
        store = folder if user in ("", "default") else f"{folder}?user={user}&password={password}"
        try:
            return web.Response(body=await asyncio.to_thread(run, store, dict(request.query), await request.read()))
        except Exception as error:
            code = re.search(r"Code: (\d+)", str(error))
            return web.Response(
                status=500, text=str(error), headers={"X-ClickHouse-Exception-Code": code[1] if code else "0"}
            )

    with chdb.connect(f"{folder}?config-file={config_file}" if config_file else folder):
        app = web.Application(client_max_size=1 << 30)
        app.router.add_route("*", "/", handle)
        web.run_app(app, host="127.0.0.1", port=int(port), print=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
