from contextlib import closing

import pytest
from standardwebhooks import Webhook

from tests.service.receiver import Receiver, try_webhook
from tests.support.api import attempt
from tests.support.certificates import self_sign

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def trusted(tmp_path_factory):
    return self_sign(tmp_path_factory.mktemp("trusted"))


@pytest.fixture(scope="module")
def server(serve_for_module, trusted):
    return serve_for_module(SSL_CERT_FILE=trusted.certificate)


def send_test(server, url):
    """Gives the error, if any, and the signing secret."""
    rule = {"name": "Refunds", "below": 0.8, "windowMinutes": 60, "minCalls": 1, "webhookUrl": url}
    made = attempt(server, "alertCreate", "alert { id } signingSecret", input=rule)
    return try_webhook(server, made["alert"]["id"])["error"], made["signingSecret"]


def test_a_webhook_is_delivered_over_tls(server, trusted):
    with closing(Receiver(trusted)) as receiver:
        error, secret = send_test(server, receiver.url)

    (delivery,) = receiver.deliveries
    assert (receiver.url.partition(":")[0], error) == ("https", None)
    assert Webhook(secret).verify(delivery.body, delivery.headers)["type"] == "alert.test"


@pytest.mark.parametrize("fault", ["unknown signer", "another name"])
def test_nothing_is_sent_past_a_wrong_certificate(server, trusted, tmp_path, fault):
    identity, host = (self_sign(tmp_path), "127.0.0.1") if fault == "unknown signer" else (trusted, "localhost")
    with closing(Receiver(identity)) as receiver:
        error, _ = send_test(server, receiver.url.replace("127.0.0.1", host))

    assert (error, receiver.deliveries) == ("The TLS handshake failed. Check the receiver's certificate.", [])
