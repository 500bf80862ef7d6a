"""A webhook receiver on loopback."""

import json
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.api import look_up, mutate
from tests.support.waiting import until

SECRET_PATH = "/services/kept-out-of-logs"


@dataclass
class Delivery:
    path: str
    headers: dict
    body: bytes
    status: int | None = None

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """`answer` gives the status for each delivery. A 3xx points at /elsewhere on this same receiver."""

    def __init__(self, identity=None):
        """With an identity, it speaks TLS."""
        self.deliveries = []
        self.answer = lambda delivery: 204
        self.released = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        if identity:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(identity.certificate, identity.key)
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self._server.server_port}{SECRET_PATH}"

    @property
    def taken(self):
        return [delivery for delivery in list(self.deliveries) if delivery.status in (200, 204)]

    def await_taken(self, count):
        until(lambda: len(self.taken) >= count)
        return [delivery.json for delivery in self.taken]

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


def try_webhook(server, alert_id):
    """Has the alert send its test webhook, and gives how that went."""

    def tried():
        test = look_up(server, "alert", alert_id, "lastTest { attempts deliveredAt error }")["lastTest"]
        return test and test["attempts"] and test

    mutate(server, "alertTest", id=alert_id)
    return until(tried)


class _Server(ThreadingHTTPServer):
    block_on_close = False

    def handle_error(self, request, client_address):
        """The product may hang up first."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        delivery = Delivery(self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"] or 0)))
        receiver.deliveries.append(delivery)
        delivery.status = receiver.answer(delivery)
        self.send_response(delivery.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        if delivery.status == 200:  # a body that never ends
            self.wfile.write(b"ok")
            receiver.released.wait(60)

    do_GET = do_POST

    def log_message(self, *args):
        pass
