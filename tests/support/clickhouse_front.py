"""The real engine behind a small stand-in for ClickHouse's HTTP interface. It trusts its caller: for tests only.

python clickhouse_front.py FOLDER PORT [CONFIG_FILE]
"""

import asyncio
import re
import sys
from base64 import b64decode

import chdb
from aiohttp import web

TRANSPORT = {"query", "database", "default_format", "client_protocol_version", "query_id", "wait_end_of_query"}
INSERT = re.compile(rb"\s*(INSERT INTO \S+)\s+FORMAT (\w+)[ \t]*\n?")
FORMAT = re.compile(r"\sFORMAT (\w+)\s*$")


def run(folder, options, body):
    text = options["query"].encode() + b"\n" + body if "query" in options else body
    with chdb.connect(folder) as connection:
        if "database" in options:
            connection.query("USE {name:Identifier}", params={"name": options["database"]})
        if settings := [f"{name} = {value!r}" for name, value in options.items() if name not in TRANSPORT]:
            connection.query("SET " + ", ".join(settings))
        if insert := INSERT.match(text):
            with connection.send_insert(insert[1].decode(), insert[2].decode()) as rows:
                rows.append(text[insert.end() :])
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
