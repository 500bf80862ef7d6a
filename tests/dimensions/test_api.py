"""Dimensions through the API: filters, breakdowns, what stands out, experiments, exports and erasure."""

import csv
import io
import json

import pytest

from aftercall.stats import wilson
from tests.graphql.test_docs import curl, examples
from tests.privacy.support import everything_on_disk
from tests.support.api import add_experiment, add_monitor, errors, ids, look_up, mistake, mutate
from tests.support.samples import report

ODD = "it's {a:String} \\"
LIST = "query($d: [DimensionFilter!]) { sessions(filter: {dimensions: $d}, first: 100) { nodes { id } } }"
BREAKDOWN = """query($m: MeasureInput!, $by: String!, $f: SessionFilter, $first: Int! = 20) {
  breakdown(measure: $m, by: $by, agentId: "support", filter: $f, first: $first) {
    value count mean p50 p95 interval { low high } } }"""
STANDOUTS = 'query($m: MeasureInput!) { standouts(measure: $m, agentId: "support") { key value calls gap } }'
PREVIEW = "query($k: String!, $v: String!) { dimensionErasePreview(key: $k, value: $v) }"
REFUND = {"goalName": "refund"}


def population():
    """English calls succeed 9 times in 10 and Spanish ones once, with either version. v2 gets far more English."""
    for version, language, count in (("v1", "en", 20), ("v1", "es", 60), ("v2", "en", 60), ("v2", "es", 10)):
        for n in range(count):
            id, met = f"{version}-{language}-{n}", (n % 10 == 0) == (language == "es")
            says = f"{'YES' * met} SCORE{1 + n % 2 + 3 * (language == 'en')}"
            metadata = {"language": language, "ticket": id, "model": version, "version": "app", "vip": n < 5 or None}
            call = report(id, says, version=version, metadata=metadata, started_ago=60 + 500 * n / count)
            call["messages"][1]["latency_ms"] = {"en": 800, "es": 1400}[language]
            yield call


@pytest.fixture(scope="module")
def server(serve_for_module, module_judge):
    server = serve_for_module(judge=module_judge)
    server.score = add_monitor(server, "support", "SCORE")
    test_call = report("test", "SCORE1", simulated=True, metadata={"language": "de", ODD: ODD})
    server.send(*population(), test_call)
    server.await_summary(sessionsTotal=150)
    server.await_session("test")
    return server


def where(**wanted):
    return [{"key": key, "values": values} for key, values in wanted.items()]


def test_calls_show_their_dimensions_and_are_filtered_by_them(server):
    shown = look_up(server, "session", "test", "dimensions { key value }")["dimensions"]

    assert [(*each.values(),) for each in shown] == [("framework", "report"), (ODD, ODD), ("language", "de")]
    assert ids(server.gql(LIST, d=where(**{ODD: [ODD]}))) == ["test"]
    assert len(ids(server.gql(LIST, d=where(language=["es", "de"])))) == 71
    assert len(ids(server.gql(LIST, d=where(language=["es"], vip=["true"])))) == 10
    assert len(ids(server.gql(LIST, d=where(language=["es"], vip=[""])))) == 60
    assert errors(server, LIST, d=where(a=[])) == ["The filter on `a` must have 1 to 1,000 values."]


def test_a_breakdown_gives_each_real_slice_its_figures_largest_first(server):
    def slices(by, measure=REFUND, fields=("value", "count"), **more):
        return [tuple(map(each.get, fields)) for each in server.gql(BREAKDOWN, m=measure, by=by, **more)]

    english, spanish = server.gql(BREAKDOWN, m=REFUND, by="language")
    interval = {"low": pytest.approx(wilson(72, 80).low), "high": pytest.approx(wilson(72, 80).high)}
    assert english == {"value": "en", "count": 80, "mean": 0.9, "p50": None, "p95": None, "interval": interval}
    assert (spanish["count"], spanish["mean"]) == (70, 0.1)
    assert slices("vip") == [(None, 130), ("true", 20)]
    assert slices("version", f={"dimensions": where(language=["es"])}) == [("v1", 60), ("v2", 10)]
    assert slices("end_reason") == [("UNKNOWN", 150)]
    assert slices("dimensions.version") == [("app", 150)]
    assert slices("agent") + slices("account") + slices(ODD) == [("support", 150), (None, 150), (None, 150)]
    assert slices("language", f={"simulated": True}) == [("de", 1)]
    assert len(slices("ticket", first=3)) == 3
    assert slices("language", {"monitorId": server.score}, ("mean", "p95")) == [(4.5, 5), (1.5, 2)]
    assert errors(server, BREAKDOWN, m=REFUND, by=" ") == ["A dimension's key must have 1 to 200 characters."]
    assert errors(server, BREAKDOWN, m=REFUND, by="a", first=0) == ["`first` must be from 1 to 200."]


def test_the_worst_slice_stands_out_first_for_any_measure(server):
    worst = {"key": "language", "value": "es", "calls": 70}

    assert server.gql(STANDOUTS, m=REFUND)[0] == worst | {"gap": pytest.approx(-0.8)}
    assert server.gql(STANDOUTS, m={"monitorId": server.score})[0] == worst | {"gap": pytest.approx(-3)}
    assert server.gql(STANDOUTS, m={"metric": "REPLY_LATENCY_MS"})[0] == worst | {"gap": pytest.approx(600)}
    assert server.gql(STANDOUTS, m={"goalName": "unheard of"}) == []


def test_suggestions_leave_out_a_key_with_a_value_for_each_call(server):
    keys = server.gql('{ dimensionKeys(agentId: "support") { key values { value calls } } }')
    values = {key["key"]: [(*each.values(),) for each in key["values"]] for key in keys}

    assert [*values] == ["framework", "language", "model", "version", "vip", ODD]
    assert values["language"] == [("en", 80), ("es", 70), ("de", 1)]


def test_easier_callers_win_nothing_unless_they_are_marked_as_the_change(server):
    id = add_experiment(server, "support", goalNames=["refund"])

    def row():
        fields = "results { verdict summary armB { judged } withheld { reason dimension checkedGap } }"
        return look_up(server, "experiment", id, fields)["results"][0]

    withheld = {"reason": "DIMENSION_MIX", "dimension": "language", "checkedGap": pytest.approx(0, abs=1e-9)}
    assert row()["withheld"] == withheld
    assert "differ in “language”" in row()["summary"]
    mutate(server, "experimentUpdate", id=id, input={"changeKeys": ["language"]})
    assert row()["verdict"] == "B_WINS"
    mutate(server, "experimentUpdate", id=id, input={"dimensions": where(language=["en"])})
    assert (row()["verdict"], row()["armB"]) == ("NO_CLEAR_DIFFERENCE", {"judged": 60})
    assert [
        change["description"] for change in look_up(server, "experiment", id, "changes { description }")["changes"]
    ] == [
        "Marked “language” as part of the change.",
        "The calls that take part changed from all to language = en.",
    ]
    bad = {"dimensions": where(language=[])}
    assert mistake(server, "experimentUpdate", id=id, input=bad) == ("INVALID", "input.dimensions")


def test_an_export_is_filtered_by_dimensions_and_carries_them(server):
    chosen = "/api/export?dimension=ticket=v1-es-9&dimension=ticket=v1-en-9&dimension=language=es"

    (line,) = server.http(chosen).body.splitlines()
    (row,) = csv.DictReader(io.StringIO(server.http(f"{chosen}&format=csv").body.decode()))

    assert json.loads(line)["metadata"]["ticket"] == "v1-es-9"
    assert "language: es" in row["dimensions"].splitlines()
    assert "such as language=es" in server.http("/api/export?dimension=language").json()["errors"][0]["message"]


def test_a_person_is_erased_by_a_value_that_masking_hid(serve):
    server, ann = serve(AFTERCALL_MASK="true"), "ann@example.com"
    server.send(
        report("one", goals=(), metadata={"customer": ann}),
        report("two", agent="other", started_ago=400 * 86_400, tags=[f"customer:{ann}"]),
        report("kept", goals=(), metadata={"customer": "bob@example.com", "referrer": ann}),
    )
    for id in ("one", "two", "kept"):
        server.await_session(id, "NOTHING_TO_JUDGE")
    person = {"key": "customer", "value": ann}

    assert server.gql(PREVIEW, k="customer", v=ann) == 2
    assert mistake(server, "dimensionErase", **person, expectedCalls=1) == ("CONFLICT", "expectedCalls")
    assert mistake(server, "dimensionErase", key="unknown", value=" ", expectedCalls=3) == ("INVALID", "value")
    assert mutate(server, "dimensionErase", "erasedCalls", **person, expectedCalls=2) == 2
    assert ids(server.gql(LIST, d=[])) == ["kept"]
    assert server.gql(PREVIEW, k="customer", v=ann) == 0
    assert ann not in everything_on_disk(server)


def test_the_manuals_examples_run(serve, judge):
    server, ((_, sent), *asked) = serve(judge=judge), examples("dimensions.md")
    curl(server, sent)
    server.await_session("call-7")

    sliced, counted, erased = (server.http("/graphql", {"query": text}).json()["data"] for _, text in asked)

    assert [each["value"] for each in sliced["breakdown"]] == ["es"]
    assert counted == {"dimensionErasePreview": 1}
    assert erased == {"dimensionErase": {"erasedCalls": 1, "userErrors": []}}
