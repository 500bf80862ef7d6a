"""However many processes share a ClickHouse server, each question about a call is paid for once."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.api import add_monitor, await_empty_queue, mutate
from tests.support.samples import report
from tests.support.waiting import until


def test_two_servers_and_two_workers_pay_once_through_resends_double_clicks_and_a_handover(
    serve, judge, clickhouse_url
):
    settings = {"judge": judge, "AFTERCALL_CLICKHOUSE_URL": clickhouse_url, "AFTERCALL_JUDGE_CONCURRENCY": 4}
    first = serve("worker", **settings)
    until(lambda: "leading" in first.log())
    servers = [serve(**settings), serve(**settings)]
    serve("worker", **settings)
    calls = [report(f"c{number}", "YES") for number in range(20)]
    ids = sorted(call["id"] for call in calls)

    judge.script = lambda request: judge.hang()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda server: server.send(*calls), servers))
        until(lambda: len(judge.calls) >= 4)
        first.process.terminate()
        judge.released.set()
        assert first.process.wait(40) == 0
        servers[0].await_summary(metTotal=20)
        assert sorted(judge.calls) == ids

        monitor = add_monitor(servers[0], "support")
        list(pool.map(lambda server: mutate(server, "monitorEvaluateMissing", id=monitor), servers))
    until(lambda: all(servers[1].session(id)["monitorVerdicts"] for id in ids))
    await_empty_queue(servers[1])

    asked = sorted((request.call, *request.keys) for request in judge.requests if request.call)
    assert asked == [(id, key) for id in ids for key in ("flag_1", "goal_1")]
