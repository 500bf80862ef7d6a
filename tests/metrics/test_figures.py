"""Metrics as measures, and an agent's figures, against the same sums done by hand."""

from contextlib import closing
from random import Random
from statistics import mean

import pytest

from tests.service.receiver import Receiver
from tests.support.api import experiment_input, mistake, mutate, version_ids
from tests.support.samples import ago, report
from tests.support.waiting import until

SUMMARY = "query($m: CallMetric!) { measure(measure: {metric: $m}) { summary { count mean } } }"
LATENCY = "latency { count p50 p95 } latencyDays { day count } model: latency(stage: MODEL) { count }"
FIGURES = "calls costedCalls costUsd meanInterruptions meanLongestSilenceMs endings { reason calls }"


def spoken(id, version, waits, **more):
    call = report(id, version=version, goals=(), **more)
    replies = [{"role": "assistant", "content": "Yes.", "latency_ms": ms, "stages_ms": {"model": 100}} for ms in waits]
    call["messages"] += replies
    call["messages"][1]["interrupted"] = version == "v2"
    return call


random = Random(1)
WAITS = {v: [[random.randint(300, 40_000) for _ in range(n % 3 + 1)] for n in range(30)] for v in ("v1", "v2")}


@pytest.fixture(scope="module")
def server(serve_for_module):
    server = serve_for_module(AFTERCALL_SWEEP_SECONDS=0.5)
    calls = [
        spoken(f"{version}-{n}", version, waits, started_ago=(n % 2 + (version == "v1")) * 86400 + 60, cost_usd=0.5)
        for version, each in WAITS.items()
        for n, waits in enumerate(each)
    ]
    server.send(
        *calls,
        report("untied", version="", goals=(), latencies_ms={"reply": [700, 900]}, close_reason="call_transfer"),
        report("voicemail", version="", goals=(), end_reason="not_reached", cost_usd=0.1),
        spoken("test", "v1", [1], simulated=True),
        report("silent", agent="plain", version="", goals=()),
    )
    until(lambda: server.gql("{ statusCounts { nothingToJudge } }")["nothingToJudge"] == 64)
    return server


def metrics(server, fields, agent="support"):
    return server.gql(f'{{ callMetrics(agentId: "{agent}") {{ {fields} }} }}')


def flat(*versions):
    return sorted(ms for version in versions for waits in WAITS[version] for ms in waits)


@pytest.mark.parametrize(
    ("metric", "count", "average"),
    [
        ("REPLY_LATENCY_MS", 122, pytest.approx(mean([*flat("v1", "v2"), 700, 900]))),
        ("INTERRUPTIONS", 62, pytest.approx(30 / 62)),
        ("TOOL_FAILURES", 62, 0),
        ("DURATION_MS", 62, pytest.approx(30_000, abs=50)),
        ("COST_USD", 61, pytest.approx(30.1 / 61)),
        ("LONGEST_SILENCE_MS", 0, None),
    ],
)
def test_each_metric_is_a_measure(server, metric, count, average):
    assert server.gql(SUMMARY, m=metric)["summary"] == {"count": count, "mean": average}


def test_latency_by_version_day_and_stage(server):
    found = metrics(server, f"{LATENCY} stages {{ stage count p95 }} versions {{ label {LATENCY} }}")
    assert found["latency"]["count"] == sum(day["count"] for day in found["latencyDays"]) == 122
    assert found["stages"] == [{"stage": "MODEL", "count": 120, "p95": 100}]
    assert [version["label"] for version in found["versions"]] == ["v1", "v2"]
    for version in found["versions"]:
        waits = flat(version["label"])
        assert version["latency"] == {"count": 60, "p50": waits[30], "p95": waits[57]}
        assert ([day["count"] for day in version["latencyDays"]], version["model"]) == ([30, 30], {"count": 60})


def test_endings_and_cost_by_version_and_day(server):
    found = metrics(server, f"figures {{ {FIGURES} }} days {{ calls }} versions {{ figures {{ {FIGURES} }} }}")
    endings = {each["reason"]: each["calls"] for each in found["figures"]["endings"]}
    assert endings == {"UNKNOWN": 60, "TRANSFERRED": 1, "NOT_REACHED": 1}
    assert (found["figures"]["costedCalls"], found["figures"]["costUsd"]) == (61, pytest.approx(30.1))
    assert sum(day["calls"] for day in found["days"]) == 62
    assert [(v["figures"]["costUsd"], v["figures"]["meanInterruptions"]) for v in found["versions"]] == [
        (15, 0),
        (15, 1),
    ]


def test_metrics_are_rows_of_an_experiment(server):
    versions = version_ids(server, "support")
    metrics = ["REPLY_LATENCY_MS", "INTERRUPTIONS", "COST_USD", "LONGEST_SILENCE_MS"]
    setup = experiment_input([versions["v1"]], [versions["v2"]], startsAt=ago(5 * 86400), metrics=metrics)
    fields = "experiment { results { verdict explanation armA { judged value } } }"
    latency, interruptions, cost, silence = mutate(server, "experimentCreate", fields, input=setup)["results"]
    assert latency["armA"] == {"judged": 30, "value": pytest.approx(mean(map(mean, WAITS["v1"])))}
    assert (latency["verdict"], interruptions["armA"]["value"]) == ("NO_CLEAR_DIFFERENCE", 0)
    assert "at most $0.750, the mean is $0.500 for A" in cost["explanation"]
    assert (silence["verdict"], silence["armA"]) == ("NEEDS_CALLS", {"judged": 0, "value": None})


def test_an_alert_watches_a_metrics_mean_or_percentile(server):
    waits = sorted([*flat("v1", "v2"), 700, 900])
    with closing(Receiver()) as receiver:
        rule = {"name": "Slow", "above": 2500, "windowMinutes": 5 * 1440, "minCalls": 20, "webhookUrl": receiver.url}
        rule["measure"] = {"metric": "REPLY_LATENCY_MS"}
        for percentile, value in ((None, mean(waits)), (95, waits[115])):
            made = mutate(server, "alertCreate", "alert { reading { value } }", input=rule | {"percentile": percentile})
            assert made["reading"]["value"] == pytest.approx(value)
        told = f"The p95 of “Reply latency” is {waits[115]:,} ms over 61 calls"
        until(lambda: told in str(server.gql("{ incidents { nodes { opened { summary } } } }")))
        assert mistake(server, "alertCreate", input=rule | {"percentile": 100})
        assert mistake(server, "alertCreate", input=rule | {"measure": None, "above": 0.5, "percentile": 50})


@pytest.mark.parametrize("agent", ["plain", "nobody"])
def test_what_no_call_reports_is_absent(server, agent):
    fields = "latency { count } stages { stage } versions { label } figures { costUsd meanLongestSilenceMs }"
    found = metrics(server, fields, agent)
    assert (found["latency"], found["stages"], found["versions"]) == (None, [], [])
    assert not any((found["figures"] or {}).values())
