import random
import resource

from tests.support.samples import report
from tests.support.waiting import until


def test_a_disk_that_takes_no_more_gives_retryable_errors_and_no_damage(serve, judge):
    """A limit on the size of files fails writes part-way, as a full disk does, and needs no right to mount one."""
    server = serve(judge=judge)
    server.send(report("before", "YES"))
    server.await_session("before")
    large = report("during", random.Random(1).randbytes(100_000).hex())
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, unlimited[1]))

    refused = server.http("/v1/sessions", large)

    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    assert server.session("before")["status"] == "JUDGED"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    until(lambda: server.http("/v1/sessions", large).status == 200)
    server.await_summary(sessionsTotal=2, metTotal=1)
    server.kill()
    assert server.start().summary()["sessionsTotal"] == 2
    assert not list((server.folder / "data").glob("clickhouse/store/*/*/detached/*"))
