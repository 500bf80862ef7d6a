"""A call's ending, cost and timing, as its pieces give them."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from pydantic import ValidationError

from aftercall.frameworks import rebuild
from aftercall.frameworks.metrics.cost import _SPECIAL_TOKENS, ModelUse, cost_usd
from aftercall.frameworks.reports import to_report, validate_report
from aftercall.schema.calls.timing import Latency, Stage, TurnTime
from tests.frameworks.captures import FIXTURES, read_capture
from tests.frameworks.pieces import from_reports
from tests.metrics.samples import TIMED, WORDS

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def call(**more):
    return from_reports({"id": "call", "agent_id": "support", **more})


def captured(name):
    return rebuild(read_capture(FIXTURES / name))


@pytest.mark.parametrize(("word", "reason"), WORDS.items())
def test_a_clients_word_gives_the_end_reason(word, reason):
    found = call(close_reason=word)
    assert (found.close_reason, found.end_reason) == (word, reason)


def test_tags_give_the_ending_and_the_cost_and_are_no_dimensions():
    found = call(tags=["end_reason:not_reached", "Cost_USD: 0.02"], close_reason="user_initiated")
    assert (found.end_reason, found.cost_usd, found.dimensions) == ("NOT_REACHED", 0.02, {"framework": "report"})
    found = call(tags=["end_reason:bored", "cost_usd:nan"], close_reason="user_initiated")
    assert (found.end_reason, found.cost_usd) == ("AGENT_HUNG_UP", None)


def test_a_stated_reason_outranks_the_word():
    assert call(end_reason=" Not reached", close_reason="user_hangup").end_reason == "NOT_REACHED"


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ({"end_reason": "bored"}, "Should be one of caller_hung_up, agent_hung_up"),
        ({"cost_usd": -1}, "greater than or equal to 0"),
        ({"latencies_ms": {"llm": [1]}}, "Should be one of reply, end_of_turn"),
        ({"messages": [{"role": "user", "content": "Hi", "start_ms": 1.8e12}]}, "start_ms"),
    ],
)
def test_a_bad_value_is_named(more, told):
    with pytest.raises(ValidationError, match=told):
        validate_report({"id": "call", "agent_id": "support", **more})


def test_what_is_not_reported_is_absent():
    found = call(messages=[{"role": "user", "content": "Hi"}], input_tokens=10, output_tokens=5)
    assert (found.cost_usd, found.longest_silence_ms, found.turn_times, found.latencies) == (None, None, (), ())


def test_a_report_gives_times_and_stages_and_they_leave_the_digest_alone():
    found = call(messages=TIMED, latencies_ms={"speech": [90], "model": [1], "reply": [2]})
    assert found.turn_times == (TurnTime(1, 0, 5000), TurnTime(2, 1000, 2000), TurnTime(3, 7500, 9000))
    assert found.longest_silence_ms == 2500
    assert found.latencies == (Latency(Stage.MODEL, 400, 3), Latency(Stage.SPEECH, 90))
    assert found.digest == call(messages=[{"role": m["role"], "content": m["content"]} for m in TIMED]).digest


def test_a_turn_with_no_times_is_no_silence():
    assert call(messages=[TIMED[0], {"role": "user", "content": "Wait."}, TIMED[2]]).longest_silence_ms is None


def test_an_export_gives_them_back():
    found = call(messages=TIMED, latencies_ms={"speech": [90]}, cost_usd=0, end_reason="error", close_reason="x")
    assert from_reports(to_report(found).model_dump(mode="json")) == found


def test_livekit_gives_times_stages_and_a_cost():
    found = captured("wire/livekit-python-voice")
    assert {each.stage for each in found.latencies if each.turn} == set(Stage) - {Stage.REPLY}
    assert found.turn_times[0].start_ms - found.recording_start_ms == pytest.approx(77, abs=1)
    assert found.turn_times[1].start_ms - found.turn_times[0].end_ms == pytest.approx(887, abs=1)
    assert found.cost_usd == pytest.approx(515 * 0.4e-6 + 65 * 1.6e-6)
    assert found.end_reason == "AGENT_HUNG_UP"


def test_livekits_spans_give_the_times_that_its_upload_gives():
    pieces = read_capture(FIXTURES / "wire/livekit-python-voice")
    uploaded, traced = rebuild(pieces), rebuild(replace(pieces, reports=[], logs=[]))
    shift = (uploaded.started_at - traced.started_at).total_seconds() * 1000
    assert [time.turn for time in traced.turn_times] == [time.turn for time in uploaded.turn_times]
    for ours, theirs in zip(traced.turn_times, uploaded.turn_times, strict=True):
        assert (ours.start_ms - shift, ours.end_ms - shift) == pytest.approx((theirs.start_ms, theirs.end_ms), abs=50)
    assert traced.longest_silence_ms == pytest.approx(uploaded.longest_silence_ms, abs=50)


def test_pipecat_gives_stages():
    stages = {each.stage for each in captured("wire/pipecat").latencies}
    assert stages == {Stage.TRANSCRIPTION, Stage.MODEL, Stage.SPEECH}


@pytest.mark.parametrize("folder", sorted((FIXTURES / "wire").iterdir()), ids=lambda folder: folder.name)
def test_every_client_is_priced_from_its_tokens(folder):
    found = captured(folder)
    usage = Usage(input_tokens=found.input_tokens, output_tokens=found.output_tokens)
    assert found.cost_usd == pytest.approx(float(calc_price(usage, found.dimensions["model"]).total_price), rel=0.01)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "claude-sonnet-4-5", "gemini-2.5-pro"])
@pytest.mark.parametrize(
    ("read", "cached", "kept"), [(1, 0, 0), (200_000, 0, 0), (200_001, 0, 0), (5000, 4000, 0), (200_001, 9000, 700)]
)
def test_prices_are_the_librarys(model, read, cached, kept):
    usage = Usage(input_tokens=read, output_tokens=70, cache_read_tokens=cached, cache_write_tokens=kept)
    listed = float(calc_price(usage, model, genai_request_timestamp=NOON).total_price)
    details = {"gen_ai.usage.cache_read.input_tokens": cached, "gen_ai.usage.cache_creation.input_tokens": kept}
    use = ModelUse(f"gateway/{model}", read, 70, details)
    assert cost_usd([use], NOON) == pytest.approx(listed, abs=1e-9)


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("gpt-realtime", {"cache_read_tokens": 3000, "input_audio_tokens": 4000, "cache_audio_read_tokens": 2500}),
        ("gpt-realtime", {"input_audio_tokens": 4000, "output_audio_tokens": 600}),
        ("claude-sonnet-4-5", {"cache_read_tokens": 3000, "cache_write_tokens": 1500}),
    ],
)
def test_audio_and_cached_tokens_have_their_own_prices(model, tokens):
    listed = calc_price(Usage(input_tokens=5000, output_tokens=700, **tokens), model, genai_request_timestamp=NOON)
    details = {_SPECIAL_TOKENS[unit][-1]: count for unit, count in tokens.items()}
    assert cost_usd([ModelUse(model, 5000, 700, details)], NOON) == pytest.approx(float(listed.total_price))


def test_cached_tokens_that_are_counted_apart_from_the_input_are_added_to_it():
    apart, within = (ModelUse("claude-sonnet-4-5", read, 9, {"input_cached_tokens": 900}) for read in (10, 910))
    assert cost_usd([apart], NOON) == cost_usd([within], NOON) > 0


def test_a_stated_cost_wins_and_a_partial_one_is_unknown():
    assert call(model="gpt-4o-mini", input_tokens=1000, output_tokens=10).cost_usd == pytest.approx(0.000156)
    assert call(model="gpt-4o-mini", input_tokens=1000, output_tokens=10, cost_usd=0.3).cost_usd == 0.3
    assert cost_usd([ModelUse("ours", 9, 9, {"llm.cost.total": "0.5"})], NOON) == 0.5
    assert cost_usd([ModelUse("gpt-4o-mini", 9, 9), ModelUse("ours", 9, 9)], NOON) is None


def test_prices_are_not_loaded_at_start():
    check = "import sys, aftercall.wiring.process, aftercall.frameworks; sys.exit('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
