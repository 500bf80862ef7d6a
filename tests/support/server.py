"""The installed `aftercall` command, run on loopback and driven as its users drive it."""

import json
import os
import shutil
import subprocess
import urllib.error
import urllib.request
from dataclasses import dataclass
from email.message import Message

import grpc

from tests.support.forking import COMMAND, SETTINGS, Forked, aftercall, can_fork
from tests.support.ports import free_port
from tests.support.waiting import PATIENCE, until

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# Without bytecode, each start would spend a quarter of its time compiling.
_OURS = (*SETTINGS, "PYTHONDONTWRITEBYTECODE")

SESSION = """query($id: ID!) { session(id: $id) {
  id status failure startedAt endedAt spanCount systemPrompt accountId simulated provisional contentHint tags
  agent { id } promptVersion { label derived } usage { inputTokens outputTokens }
  transcript { number role text toolName toolArguments toolFailed interrupted latencyMs }
  goals { name description source verdict { met reasoning whatWentWrong turns judgeModel shortened } }
  monitorVerdicts { monitorId revision value turns } evaluations { kind name verdict reasoning }
  judging { attempts lastError usage { inputTokens outputTokens } } } }"""
SUMMARY = """query($id: ID!) { agent(id: $id) { sessionCount goalSummary {
  sessionsTotal metTotal unmetTotal completionRate sessionsPending sessionsFailed sessionsWithoutTranscript } } }"""


def clean_environment():
    """Without the developer's own keys and settings."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}


@dataclass
class Response:
    status: int
    body: bytes
    headers: Message

    def json(self):
        return json.loads(self.body)


class Server:
    """Settings go by their environment names. Change `env` between `kill` and `start` to restart with others."""

    def __init__(self, folder, command="serve", judge=None, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command, self.process = folder, command, None
        self.env = clean_environment() | {
            "AFTERCALL_DATA_DIR": str(folder / "data"),
            "AFTERCALL_HTTP_PORT": str(free_port()),
            "AFTERCALL_GRPC_PORT": str(free_port()),
            **(judge.env if judge else {}),
            **{name: str(value) for name, value in settings.items()},
        }
        self.url = f"http://127.0.0.1:{self.env['AFTERCALL_HTTP_PORT']}"
        self.grpc_address = f"127.0.0.1:{self.env['AFTERCALL_GRPC_PORT']}"

    def spawn(self):
        with (self.folder / "log").open("ab") as log:
            arguments = [COMMAND, *self.command.split()]
            self.process = subprocess.Popen(arguments, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        return self

    def start(self):
        def ready():
            assert self.process.poll() is None, f"it exited: {self.log()}"
            try:
                return self.http("/health").status == 200
            except OSError:
                return False

        self.spawn()
        until(ready, 60)
        return self

    def stop(self):
        """As SIGTERM does. Gives the exit code."""
        self.process.terminate()
        return self.process.wait(40)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def http(self, path, body=None, headers=None):
        """Sends the API token, if one is set, unless `headers` has an Authorization of its own."""
        token = self.env.get("AFTERCALL_API_TOKEN")
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | headers
        try:
            response = _OPENER.open(urllib.request.Request(self.url + path, body, headers), timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Response(response.status, response.read(), response.headers)

    def channel(self):
        return grpc.insecure_channel(self.grpc_address, options=[("grpc.enable_http_proxy", 0)])

    def gql(self, query, /, **variables):
        """The value of the operation's one root field."""
        answer = self.http("/graphql", {"query": query, "variables": variables}).json()
        assert "errors" not in answer, answer["errors"]
        (value,) = answer["data"].values()
        return value

    def send(self, *reports):
        for start in range(0, len(reports), 1000):
            response = self.http("/v1/sessions", reports[start : start + 1000])
            assert response.status == 200, response.body

    def replay(self, folder, backwards=False):
        """Sends the requests that were captured from a real client."""
        requests = json.loads((folder / "requests.json").read_text())
        for request in reversed(requests) if backwards else requests:
            body = (folder / request["file"]).read_bytes()
            if request["transport"] == "grpc":
                with self.channel() as channel:
                    channel.unary_unary(request["path"])(body, timeout=30)
            else:
                assert self.http(request["path"], body, request["headers"]).status == 200

    def session(self, id):
        """Empty when there is no such call."""
        return self.gql(SESSION, id=id) or {}

    def await_session(self, id, status="JUDGED", seconds=PATIENCE, **wanted):
        return _await(lambda: self.session(id), {"status": status, **wanted}, seconds)

    def summary(self, agent="support"):
        found = self.gql(SUMMARY, id=agent)
        return {"sessionCount": found["sessionCount"], **found["goalSummary"]} if found else {}

    def await_summary(self, agent="support", seconds=PATIENCE, **wanted):
        return _await(lambda: self.summary(agent), wanted, seconds)

    def paused_reason(self):
        return self.gql("{ analyzer { pausedReason } }")["pausedReason"]


class QuickServer(Server):
    """Starts in a fraction of the time: it is forked with its imports done, and its store starts out migrated."""

    def __init__(self, folder, command="serve", *, empty_store, **options):
        super().__init__(folder, command, **options)
        self._empty_store = empty_store

    def spawn(self):
        data = self.folder / "data"
        is_embedded = self.env["AFTERCALL_DATA_DIR"] == str(data) and not self.env.get("AFTERCALL_CLICKHOUSE_URL")
        if self.command == "serve" and is_embedded and not data.exists():
            shutil.copytree(self._empty_store(), data, symlinks=True)
        if not can_fork(self.env):
            return super().spawn()
        with (self.folder / "log").open("ab") as log:
            self.process = Forked(
                aftercall, self.command.split(), env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        return self


def _await(read, wanted, seconds):
    def matching():
        found = read()
        return found if wanted.items() <= found.items() else None

    try:
        return until(matching, seconds)
    except AssertionError:
        raise AssertionError(f"wanted {wanted}, got {read()}") from None
