"""The three platforms' list APIs on one loopback port, as their documentation describes them."""

import json
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.platforms.records import RECORDS

PAGE = 3
KEY = "platform-key"
RETENTION_DAYS = 7


class StandIn:
    """Set `script` to a function of the path. It may return (status, body, headers) to answer with instead."""

    def __init__(self):
        self.calls = {platform: {} for platform in RECORDS}
        self.requests = []
        self.script = lambda path: None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in, self._server.handle_error = self, lambda *_: None
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.env = {}
        for platform in RECORDS:
            self.env[f"AFTERCALL_{platform.upper()}_API_KEY"] = KEY
            self.env[f"AFTERCALL_{platform.upper()}_BASE_URL"] = (
                f"http://127.0.0.1:{self._server.server_port}/{platform}"
            )

    def add(self, name, ago):
        """One call on each platform. Gives their ids."""
        start = int(time.time() - ago)
        for platform, make in RECORDS.items():
            self.calls[platform][f"{platform}-{name}"] = (start, make(f"{platform}-{name}", start))
        return {f"{platform}-{name}" for platform in RECORDS}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, platform, path, asked):
        calls = sorted(self.calls[platform].copy().values(), key=lambda call: -call[0])
        if found := self.calls[platform].get(path.rpartition("/")[2]):
            return 200, found[1]
        if path == "/call":
            since, until = (
                datetime.fromisoformat(asked.get(f"createdAt{op}", "2100-01-01T00:00Z")) for op in ("Ge", "Le")
            )
            if since.timestamp() < time.time() - RETENTION_DAYS * 86_400:
                return 400, {
                    "message": f"Your plan covers {RETENTION_DAYS} days. The date exceeds your retention window."
                }
            return 200, [record for start, record in calls if since.timestamp() <= start <= until.timestamp()][:PAGE]
        if path == "/v3/list-calls":
            since = asked["filter_criteria"]["start_timestamp"]["value"] / 1000
            return _page(calls, since, asked.get("pagination_key"), "items", "pagination_key")
        if path == "/v1/convai/conversations" and int(asked["page_size"]) <= 100:
            return _page(
                calls, int(asked["call_start_after_unix"]), asked.get("cursor"), "conversations", "next_cursor"
            )
        return 404, {"message": "Not found"}


def _page(calls, since, cursor, items_key, cursor_key):
    """Lists hold no transcripts."""
    summaries = [
        {key: value for key, value in record.items() if "transcript" not in key} | {"start_time_unix_secs": start}
        for start, record in calls
        if start >= since
    ]
    end = int(cursor or 0) + PAGE
    return 200, {items_key: summaries[end - PAGE : end], "has_more": end < len(summaries), cursor_key: str(end)}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stand_in, url = self.server.stand_in, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        _, platform, path = url.path.split("/", 2)
        stand_in.requests.append((url.path, time.monotonic()))
        key = (
            self.headers["xi-api-key"]
            if platform == "elevenlabs"
            else self.headers["Authorization"].removeprefix("Bearer ")
        )
        refused = (401, {"message": f"The key {key} is wrong."}) if key != KEY else None
        asked = json.loads(sent) if sent else dict(parse_qsl(url.query))
        status, body, *headers = refused or stand_in.script(url.path) or stand_in.answer(platform, f"/{path}", asked)
        self.send_response(status)
        for name, value in (headers[0] if headers else {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
