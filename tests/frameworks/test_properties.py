"""What holds for any evidence."""

import json
from dataclasses import asdict, replace
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Struct, structs

from aftercall.frameworks import rebuild
from aftercall.frameworks.values import parse
from aftercall.schema.calls.conversation import MAX_ID_BYTES
from tests.frameworks.captures import FIXTURES, read_capture
from tests.frameworks.pieces import from_reports

quickly = settings(derandomize=True, deadline=None, max_examples=150, database=None)
capture = cache(read_capture)
captures = st.sampled_from(sorted((FIXTURES / "wire").iterdir())).map(capture)

JUNK = (
    None,
    True,
    -1,
    10**30,
    1e308,
    float("nan"),
    "",
    " ",
    "\ud83d",
    "user",
    "{",
    "[]",
    [],
    [None],
    [[]],
    {},
    {"": {}},
)

reports = st.fixed_dictionaries(
    {"agent_id": st.sampled_from("ab")},
    optional={
        "account_id": st.sampled_from("ab"),
        "prompt_version": st.sampled_from("12"),
        "ended_at": st.sampled_from([1.7e9, 1.8e9]),
        "tags": st.lists(st.sampled_from(["goal:a:one", "goal:a:two", "goal:b", "agent_name:Desk"]), max_size=2),
        "messages": st.lists(
            st.fixed_dictionaries({"role": st.just("user"), "content": st.text(max_size=2)}), max_size=2
        ),
    },
)


@quickly
@given(st.lists(reports, min_size=1, max_size=4), st.randoms())
def test_any_order_and_repetition_of_reports_gives_one_call(sent, rng):
    again = sent + rng.sample(sent, k=rng.randint(0, len(sent)))
    rng.shuffle(again)

    assert from_reports(*again) == from_reports(*sent)


@quickly
@given(captures, st.randoms(use_true_random=True))
def test_a_partial_call_invents_no_words(whole, rng):
    some = {kind: [p for p in getattr(whole, kind) if rng.random() < 0.6] for kind in ("spans", "logs", "reports")}

    words = {turn.text for turn in rebuild(replace(whole, **some)).turns}

    assert words <= {turn.text for turn in rebuild(whole).turns} | {""}


def plain(value):
    return structs.asdict(value) if isinstance(value, Struct) else str(value)


def spoil(value, rng, rate):
    """Swaps some values for junk, at any depth, and inside JSON that is held as text."""
    if rng.random() < rate:
        return rng.choice(JUNK)
    if isinstance(value, dict):
        return {key: spoil(item, rng, rate) for key, item in value.items()}
    if isinstance(value, list):
        return [spoil(item, rng, rate) for item in value]
    if isinstance(value, str) and isinstance(inner := parse(value), dict | list):
        return json.dumps(spoil(inner, rng, rate))
    return value


@quickly
@given(captures, st.sampled_from([0.01, 0.05, 0.2]), st.randoms(use_true_random=True))
def test_junk_never_raises_and_gives_a_call_that_can_be_stored(whole, rate, rng):
    def text(value):
        spoiled = spoil(value, rng, rate)
        return spoiled if isinstance(spoiled, str) and spoiled != "\ud83d" else json.dumps(spoiled)

    def attributes(piece):
        return {key: text(value) for key, value in piece.attributes.items()}

    call = rebuild(
        replace(
            whole,
            spans=[
                replace(s, attributes=attributes(s), parent_id=rng.choice(whole.spans).span_id) for s in whole.spans
            ],
            logs=[replace(log, attributes=attributes(log), body=text(log.body)) for log in whole.logs],
            reports=[replace(report, body=text(report.body)) for report in whole.reports],
        )
    )

    assert json.dumps(asdict(call), default=plain, ensure_ascii=False, allow_nan=False).encode()
    assert all(json.dumps(json.loads(t.tool_arguments), allow_nan=False) for t in call.turns if t.tool_arguments)
    assert 0 < len(call.agent_id.encode()) <= MAX_ID_BYTES
    assert call.started_at <= call.ended_at
