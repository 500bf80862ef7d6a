"""Which call a piece belongs to. A lower rank is a better kind of id."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.clickhouse.telemetry.marks import Claim, MixedTrace, TraceTouch
from aftercall.clickhouse.telemetry.ownership import affected_owners, outranked, owner_of, owners
from aftercall.schema.times import EPOCH

UNNAMED = ""


def claim(call, rank=1, *, model=False, during=(0, 100)):
    return Claim(call, rank, model, *during, first_received_at=EPOCH, last_received_at=EPOCH, size=1)


def trace(*claims):
    return MixedTrace("trace", list(claims))


def touch(call, during=(0, 100)):
    return TraceTouch(call, end_marked=False, trace_id="trace", start_ns=during[0], end_ns=during[1])


def tree(**spans):
    """Each span is given as its parent and the call that it names."""
    return {id: SimpleNamespace(parent_id=parent, session_id=call) for id, (parent, call) in spans.items()}


@pytest.mark.parametrize(
    ("claims", "owning", "losing"),
    [
        ([claim("room", 1), claim("thread", 5)], {"room"}, {"thread"}),
        ([claim("a", 2), claim("b", 2), claim("thread", 5)], {"a", "b"}, {"thread"}),
        ([claim(UNNAMED, 0), claim("thread", 5)], {"thread"}, set()),
        ([claim(UNNAMED, model=True)], {"trace"}, set()),
        ([claim(UNNAMED, model=True), claim("room")], {"room"}, {"trace"}),
    ],
)
def test_the_best_kind_of_id_owns_a_trace_and_the_calls_that_had_it_lose_it(claims, owning, losing):
    assert (owners(trace(*claims)), outranked(trace(*claims))) == (owning, losing)


CLAIMS = st.builds(claim, st.sampled_from([UNNAMED, *"abcd"]), st.integers(0, 3), model=st.booleans())


@given(st.lists(CLAIMS, min_size=1, unique_by=lambda claim: claim.session_id), st.data())
def test_each_named_call_owns_the_trace_or_is_outranked_in_any_order(claims, data):
    owning, losing = owners(trace(*claims)), outranked(trace(*claims))
    shuffled = trace(*data.draw(st.permutations(claims)))

    assert (owners(shuffled), outranked(shuffled)) == (owning, losing)
    assert owning
    assert not owning & losing
    assert {claim.session_id for claim in claims} - {UNNAMED} <= owning | losing


WORKER = trace(
    claim("a", during=(0, 10)),
    claim("b", during=(20, 30)),
    claim("c", during=(40, 50)),
    claim("thread", 5, during=(0, 50)),
    claim(UNNAMED, during=(0, 50)),
)


@pytest.mark.parametrize(
    ("touches", "affected"),
    [
        ([touch("c", (0, 50))], {"c"}),
        ([touch(UNNAMED, (22, 25))], {"b"}),
        ([touch(UNNAMED, (10, 20))], {"a", "b"}),
        ([touch(UNNAMED, (11, 19))], set()),
        ([touch("thread", (45, 46))], {"c"}),
        ([touch("c"), touch(UNNAMED, (1, 2))], {"a", "c"}),
    ],
)
def test_in_a_long_trace_a_piece_affects_the_call_that_it_names_or_overlaps(touches, affected):
    assert affected_owners(WORKER, touches) == affected


def test_a_sole_owner_is_affected_by_a_piece_from_any_time():
    alone = trace(claim("a", during=(0, 10)), claim(UNNAMED))

    assert affected_owners(alone, [touch(UNNAMED, (90, 99))]) == {"a"}


def test_further_owners_affect_the_first_which_had_every_piece():
    assert affected_owners(WORKER, [touch("b", (20, 30)), touch("c", (40, 50))]) == {"a", "b", "c"}


SPANS = tree(
    worker=("", UNNAMED),
    call=("worker", "a"),
    turn=("call", "thread"),
    model=("turn", UNNAMED),
    transfer=("call", "b"),
    tool=("transfer", UNNAMED),
    orphan=("not-sent", UNNAMED),
    loop=("back", UNNAMED),
    back=("loop", UNNAMED),
)


@pytest.mark.parametrize(
    ("named", "span", "owner"),
    [
        ("b", "model", "b"),
        (UNNAMED, "model", "a"),
        ("thread", "turn", "a"),
        (UNNAMED, "tool", "b"),
        (UNNAMED, "call", "a"),
        (UNNAMED, "worker", None),
        (UNNAMED, "orphan", None),
        (UNNAMED, "not-sent", None),
        (UNNAMED, "loop", None),
    ],
)
def test_a_piece_of_a_shared_trace_goes_to_the_nearest_owner_above_it(named, span, owner):
    assert owner_of(named, span, {"a", "b"}, SPANS) == owner


@pytest.mark.parametrize("named", [UNNAMED, "thread"])
def test_a_sole_owner_takes_every_piece(named):
    assert owner_of(named, "not-sent", {"a"}, {}) == "a"
