"""A call whose words are known to be missing says so, and one that is whole does not."""

import json
from dataclasses import replace

import pytest

from aftercall.frameworks import rebuild
from aftercall.frameworks.reports import to_report
from aftercall.schema.calls.evidence import Report, ReportKind
from tests.frameworks.captures import FIXTURES, evidence, read_capture
from tests.frameworks.pieces import chat, from_reports, from_spans, span, stored, texts

INPUT, OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
FIRST = chat("Hi", "Hello")
SECOND = chat("Book it", "Booked")
SECOND[INPUT][:0] = FIRST[INPUT] + FIRST[OUTPUT]
SECOND |= {"gen_ai.usage.output_tokens": 3}


def without(attributes, *keys):
    return {key: value for key, value in attributes.items() if key not in keys}


def cut(attributes, key):
    return attributes | {key: json.dumps(attributes[key])[:-12]}


def asking(*parts):
    return SECOND | {INPUT: [*SECOND[INPUT][:2], {"role": "user", "parts": list(parts)}]}


@pytest.mark.parametrize(
    ("last", "hint", "shown"),
    [
        (cut(SECOND, INPUT), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", ["Booked"]),
        (cut(SECOND, OUTPUT), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", ["Book it"]),
        (without(SECOND, INPUT), "caller's words are missing. Set OTEL_INSTRUMENTATION_GENAI", ["Booked"]),
        (without(SECOND, OUTPUT), "a reply is missing. Set OTEL_INSTRUMENTATION_GENAI", ["Book it"]),
        (without(SECOND, INPUT, OUTPUT), "OTEL_INSTRUMENTATION_GENAI", []),
        (SECOND | {INPUT: [*SECOND[INPUT], {"role": "tool", "content": "ok"}]}, "tool's", ["Book it", "ok", "Booked"]),
        (asking("Thought: Book.\nAction: book"), "raw data", ["Thought: Book.\nAction: book", "Booked"]),
        (SECOND | {INPUT: {"novel": "Book it"}}, "cannot read", ["Booked"]),
        (asking({"type": "novel", "text": "Book it"}), "cannot read", ["Booked"]),
        (asking({"type": "blob", "modality": "audio", "content": "UklG"}), "audio transcription", ["Booked"]),
        (asking({"type": "text"}), "placeholder", ["Booked"]),
        (asking({"type": "text", "content": "<elided>"}), "placeholder", ["Booked"]),
        (asking("{'role': 'user', 'text': 'Book'}"), "raw data", ["{'role': 'user', 'text': 'Book'}", "Booked"]),
    ],
)
def test_a_gap_is_named_and_the_rest_stays_on_show(last, hint, shown):
    call = from_spans(span(0, FIRST), span(1, last))

    assert hint in call.content_hint
    assert texts(call) == ["Hi", "Hello", *shown]
    assert from_reports(to_report(call)).content_hint == call.content_hint


@pytest.mark.parametrize("first", [cut(FIRST, OUTPUT), cut(FIRST, INPUT), without(FIRST, INPUT, OUTPUT)])
def test_a_later_history_fills_a_gap(first):
    call = from_spans(span(0, first), span(1, SECOND))

    assert (texts(call), call.content_hint) == (["Hi", "Hello", "Book it", "Booked"], "")


def test_a_later_call_with_no_history_fills_none():
    assert from_spans(span(0, cut(FIRST, OUTPUT)), span(1, chat("Book it", "Booked"))).content_hint


@pytest.mark.parametrize(
    "last",
    [
        span(1, without(SECOND, OUTPUT), failed=True),
        span(1, without(SECOND, OUTPUT) | {"gen_ai.usage.output_tokens": 0}),
        span(1, SECOND | {OUTPUT: [{"role": "assistant", "parts": []}]}),
        span(1, asking({"type": "uri", "modality": "image", "uri": "photo.png"})),
        span(1, chat('{"role": "admin"}', '{"answer": "Booked", "type": "booking"}')),
        span(1, {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "m"}),
        span(1, {"gen_ai.request.model": "tts-1"}),
        span(1, SECOND | {INPUT: []}),
        span(0.1, {"gen_ai.operation.name": "chat"}, scope="sdk"),
    ],
    ids=[
        "failed",
        "abandoned",
        "an empty reply",
        "a photo",
        "the app's own JSON",
        "embeddings",
        "speech",
        "no request",
        "a silent twin",
    ],
)
def test_no_words_are_missing(last):
    assert from_spans(span(0, FIRST), last).content_hint == ""


def test_an_agents_steps_alone_say_that_its_model_is_not_traced():
    assert "none of its model calls" in from_spans(span(0, {"traceloop.span.kind": "agent"})).content_hint


def test_a_report_makes_up_for_its_spans():
    report = {"messages": [{"role": "user", "content": "Hi"}]}

    assert rebuild(evidence([span(0, cut(FIRST, INPUT))], reports=[stored(report)])).content_hint == ""


def test_a_report_may_lack_the_callers_words():
    call = from_reports({"messages": [{"role": "user", "content": [{"type": "input_audio"}]}, *FIRST[OUTPUT]]})

    assert (texts(call), "audio transcription" in call.content_hint) == (["Hello"], True)


def test_a_realtime_model_that_transcribes_no_input_leaves_the_caller_unheard():
    def replies(*turns):
        where = {"name": "llm_response", "scope": "pipecat"}
        return from_spans(*(span(n, {"output": "Hello?"}, parent_id=turn, **where) for n, turn in enumerate(turns)))

    assert "audio transcription" in replies("one", "two").content_hint
    assert not replies("one", "one").content_hint


@pytest.mark.parametrize("uploaded", [False, True])
def test_livekit_shows_a_caller_who_spoke_and_was_not_transcribed(uploaded):
    history = json.dumps({"chat_history": {"items": [{"type": "message", "role": "assistant", "content": ["Hello?"]}]}})
    reports = [Report(session_id="call", kind=ReportKind.LIVEKIT, body=history)] if uploaded else []
    replies = [span(n, {"lk.response.text": "Hello?"}, name="agent_turn", scope="livekit-agents") for n in (1, 3)]
    speaking = [span(n, {}, name="user_speaking", scope="livekit-agents") for n in (0, 2)]

    assert "audio transcription" in rebuild(evidence(replies + speaking, reports=reports)).content_hint
    assert not rebuild(evidence(replies, reports=reports)).content_hint


@pytest.mark.parametrize("limit", [60, 300, 1000])
@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("wire-[ah]*/*")), ids=lambda folder: folder.name)
def test_under_a_limit_on_attributes_a_capture_is_right_or_says_so(folder, limit):
    def limited(piece):
        return replace(piece, attributes={key: value[:limit] for key, value in piece.attributes.items()})

    whole = read_capture(folder)
    spans = [replace(limited(span), events=tuple(map(limited, span.events))) for span in whole.spans]

    call = rebuild(replace(whole, spans=spans))

    assert call.content_hint or texts(call) == texts(rebuild(whole))
