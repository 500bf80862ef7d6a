"""Every list and total can be narrowed by dimensions."""

import pytest

from tests.support.api import errors, ids
from tests.support.samples import report

LIST = "query($d: [DimensionFilter!]) { sessions(filter: {dimensions: $d}) { nodes { id } } }"


def test_calls_show_their_dimensions_and_are_filtered_by_them(serve, judge):
    server = serve(judge=judge)
    odd = "it's {a:String} \\"
    server.send(
        report("a", "YES", metadata={"language": "es", "vip": True}),
        report("b", metadata={"language": "es", odd: odd}),
        report("c", "YES", metadata={"language": "en", "vip": True}),
        report("d"),
    )
    server.await_summary(metTotal=2, unmetTotal=2)

    def listed(**wanted):
        return sorted(ids(server.gql(LIST, d=[{"key": key, "values": values} for key, values in wanted.items()])))

    shown = server.gql('{ session(id: "a") { dimensions { key value } } }')["dimensions"]
    assert [(*each.values(),) for each in shown] == [("framework", "report"), ("language", "es"), ("vip", "true")]
    assert listed(language=["es", "en"]) == ["a", "b", "c"]
    assert listed(language=["es"], vip=["true"]) == ["a"]
    assert listed(vip=[""]) == ["b", "d"]
    assert listed(**{odd: [odd]}) == ["b"]
    spanish = '{dimensions: [{key: "language", values: ["es"]}]}'
    summary = server.gql(f'{{ agent(id: "support") {{ goalSummary(filter: {spanish}) {{ completionRate }} }} }}')
    assert summary["goalSummary"]["completionRate"] == pytest.approx(0.5)
    assert errors(server, LIST, d=[{"key": "a", "values": []}]) == ["The filter on `a` must have 1 to 1,000 values."]
