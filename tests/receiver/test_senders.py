"""What senders need so as not to lose a call: patience in an outage, a long enough delay, pings and room."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
from aiohttp.test_utils import make_mocked_request
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from aftercall.receiver.http import error_response
from aftercall.receiver.limits import MAX_VALUES, MIB, Budget
from aftercall.receiver.otlp.signals import TRACES
from aftercall.receiver.outage import Outage
from aftercall.schema.errors import Unavailable
from tests.privacy.support import upload
from tests.receiver.crowds import CROWDS
from tests.support.clickhouse import Front, new_database
from tests.support.samples import EXPORT, span, traces
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("path", "seconds"),
    [
        ("/observability/recordings/v0", 45),
        ("http://localhost//observability/recordings/v0", 45),
        ("/observability/logs/otlp/v0", 1),
    ],
)
def test_only_livekits_upload_is_told_to_wait_long(path, seconds):
    response = error_response(make_mocked_request("POST", path), Unavailable("The store is down."))

    retry = RetryInfo()
    assert Status.FromString(response.body).details[0].Unpack(retry)
    assert (retry.retry_delay.seconds, response.headers["Retry-After"]) == (seconds, str(seconds))


def test_an_upload_is_kept_through_a_restart_of_the_store(serve, tmp_path):
    with closing(Front(tmp_path).start()) as front, ThreadPoolExecutor() as pool:
        server = serve(AFTERCALL_CLICKHOUSE_URL=new_database(front.address))
        front.close()
        sent = pool.submit(upload, server, "RM_kept", "Hello")
        until(lambda: b"\naftercall_ingest_bytes_held 0.0" not in server.http("/metrics").body)
        time.sleep(1)
        assert not sent.done()
        front.start()

        sent.result()
        server.await_session("RM_kept", "PENDING", seconds=60)


def test_late_in_an_outage_a_request_is_tried_once():
    attempts = []

    async def write():
        attempts.append(time.monotonic())
        raise Unavailable

    async def count_attempts(outage):
        attempts.clear()
        with pytest.raises(Unavailable):
            await outage.outlast(write, patience_seconds=0.2)
        return len(attempts)

    outage = Outage()
    assert [asyncio.run(count_attempts(outage)) for _ in range(2)] == [2, 1]


def test_an_idle_connection_that_pings_stays_open(serve):
    options = {
        "grpc.enable_http_proxy": 0,
        "grpc.keepalive_time_ms": 100,
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.http2.max_pings_without_data": 0,
    }
    states = []
    with grpc.insecure_channel(serve().grpc_address, [*options.items()]) as channel:
        channel.unary_unary(EXPORT)(traces(span("x")), timeout=30)
        channel.subscribe(states.append)
        time.sleep(5)
        channel.unsubscribe(states.append)

    assert set(states) == {grpc.ChannelConnectivity.READY}


def test_requests_of_millions_of_values_go_one_at_a_time_and_small_ones_pass_them():
    _, payload, _ = CROWDS["links"](MAX_VALUES - 1_000)
    *_, weight = TRACES.admit(payload)
    budget = Budget(256 * MIB)

    async def send():
        with budget.holding() as first, budget.holding() as second, budget.holding() as small:
            await first.raise_to(weight)
            with pytest.raises(Unavailable):
                await second.raise_to(weight)
            await small.raise_to(MIB)
            assert budget.used == weight + MIB

    asyncio.run(send())
    assert budget.used == 0


def test_large_requests_cannot_take_the_last_of_the_budget():
    budget = Budget(256 * MIB)

    async def send():
        with budget.holding() as first, budget.holding() as second, budget.holding() as small:
            await first.raise_to(256 * MIB)
            with pytest.raises(Unavailable):
                await second.add(64 * MIB)
            await second.add(32 * MIB)
            await small.add(16 * MIB)

    asyncio.run(send())
