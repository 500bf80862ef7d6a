"""docker/nginx.conf in real nginx, between the real OpenTelemetry exporters and a server."""

import http.client
import json
import random
import re
import shutil
import ssl
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

from tests.operations.commands import succeeds
from tests.support.api import unique
from tests.support.certificates import self_sign
from tests.support.ports import accepts, free_port
from tests.support.server import Server
from tests.support.waiting import until

pytestmark = pytest.mark.system

SITE = Path(__file__).parents[2] / "docker/nginx.conf"
NGINX = shutil.which("nginx") or "/usr/sbin/nginx"


@dataclass
class Proxy:
    server: Server
    port: int
    certificate: Path

    def graphql(self, headers):
        trust = ssl.create_default_context(cafile=self.certificate)
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=trust)) as connection:
            body = json.dumps({"query": "{ statusCounts { total } }"})
            connection.request("POST", "/graphql", body, {"Content-Type": "application/json"} | headers)
            return connection.getresponse().status


@contextmanager
def nginx(server):
    folder, port = server.folder, free_port()
    self_sign(folder)
    site = SITE.read_text().replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl/aftercall", str(folder))
    site = site.replace("http://127.0.0.1:4318;", f"{server.url};").replace(
        "127.0.0.1:4317;", f"{server.grpc_address};"
    )
    temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(lambda: accepts(port))
            yield Proxy(server, port, folder / "fullchain.pem")
        finally:
            process.kill()


@pytest.fixture(scope="module")
def proxy(serve_for_module):
    with nginx(serve_for_module(AFTERCALL_API_TOKEN="api", AFTERCALL_INGEST_TOKEN="ingest")) as started:
        yield started


@pytest.fixture(params=[HttpExporter, GrpcExporter], ids=["http", "grpc"])
def export(request, proxy, monkeypatch):
    """Sends one span, with the settings that docs/docker.md gives."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # Either would outrank the exporter's own certificate.
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"https://127.0.0.1:{proxy.port}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", str(proxy.certificate))

    def send(token, attributes):
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"authorization=Bearer%20{token}")
        span = TracerProvider(shutdown_on_exit=False).get_tracer("agent").start_span("turn", attributes=attributes)
        span.end()
        exporter = request.param(timeout=60)
        try:
            return exporter.export([span])
        finally:
            exporter.shutdown()

    return send


def test_an_exporter_sends_megabytes_over_tls(proxy, export):
    id, padding = unique(), random.Random(1).randbytes(3_000_000).hex()

    assert export("ingest", {"session.id": id, "padding": padding}) is SpanExportResult.SUCCESS
    proxy.server.await_session(id, "OPEN")


def test_an_exporter_is_told_that_its_token_is_wrong(export, caplog):
    assert export("wrong", {}) is SpanExportResult.FAILURE
    assert re.search("code: 401|UNAUTHENTICATED", caplog.text)


def test_grpc_health_passes_through(proxy):
    trust = grpc.ssl_channel_credentials(proxy.certificate.read_bytes())
    with grpc.secure_channel(f"127.0.0.1:{proxy.port}", trust, [("grpc.enable_http_proxy", 0)]) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30)

    assert answer.status == answer.SERVING


def test_the_api_and_a_backup_pass_through(proxy, monkeypatch):
    monkeypatch.setitem(proxy.server.env, "SSL_CERT_FILE", str(proxy.certificate))

    assert (proxy.graphql({"Authorization": "Bearer api"}), proxy.graphql({})) == (200, 401)
    assert succeeds(proxy.server, "backup", "-", "--url", f"https://127.0.0.1:{proxy.port}").stdout


def test_a_server_with_no_token_shows_nothing_through_the_proxy(serve):
    with nginx(serve()) as proxy:
        assert proxy.graphql({"Host": "localhost"}) == 403
