"""Where a call's dimensions come from."""

import asyncio
import json
from contextlib import closing

import pytest
from pydantic import ValidationError

from aftercall.clickhouse.engine.database import Database
from aftercall.clickhouse.engine.embedded import EmbeddedBackend
from aftercall.clickhouse.engine.migrate import apply, migrations
from aftercall.frameworks import rebuild
from aftercall.frameworks.reports import to_report
from aftercall.receiver.masking.text import Masker
from aftercall.schema.calls.conversation import PLACEHOLDER
from aftercall.schema.calls.dimensions import MAX_DIMENSIONS, MAX_KEY_LENGTH, MAX_VALUE_LENGTH
from tests.frameworks.captures import CAPTURES, read_capture
from tests.frameworks.pieces import chat, from_reports, from_spans, span, stored

TAGS = [
    *(
        " language : es ",
        "language:en",
        "Region:north",
        "url:https://example.com",
        "direction:Inbound",
        "año:\xa0uno",
    ),
    *("plain", "empty:", ":keyless", "GOAL:a:b", "goal_when:a:c", "agent_id:desk", "lk.judge.tone:pass", "seq:step:1"),
    *("note:two\nlines\n", "long:" + "x" * (MAX_VALUE_LENGTH + 1), "k" * (MAX_KEY_LENGTH + 1) + ":x"),
]


def test_any_tag_that_is_not_ours_is_a_dimension_and_the_first_value_wins():
    assert from_reports({"tags": TAGS}).dimensions == {
        "Region": "north",
        "año": "uno",
        "direction": "inbound",
        "framework": "report",
        "language": "es",
        "note": "two\nlines",
        "url": "https://example.com",
    }


def test_metadata_is_spelt_as_in_json_outranks_tags_and_survives_an_export():
    metadata = {"n": 3, "age": 18.5, "vip": True, "none": None, "blank": " ", "crm": {"id": 2**70}, "items": ["a", 1]}
    call = from_reports({"metadata": metadata | {"language": "de"}, "tags": ["language:es"]})

    spelt = {"n": "3", "age": "18.5", "vip": "true", "crm.id": str(2**70), "items": '["a",1]'}
    assert call.dimensions == spelt | {"language": "de", "framework": "report"}
    assert from_reports(to_report(call)).dimensions == call.dimensions


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("es", "Should be an object"),
        ({f"k{n}": n for n in range(MAX_DIMENSIONS + 1)}, "at most 200 values"),
        ({"k" * (MAX_KEY_LENGTH + 1): 1}, "keys of 1 to 200 characters"),
        ({" ": 1}, "keys of 1 to 200 characters"),
        ({"notes": "x" * (MAX_VALUE_LENGTH + 1)}, r"metadata.notes\s+Should have at most 2,000 characters"),
    ],
)
def test_metadata_past_a_limit_is_refused_by_name(metadata, message):
    with pytest.raises(ValidationError, match=message):
        stored({"metadata": metadata})


@pytest.mark.parametrize(
    "attributes",
    [
        {"metadata": {"language": "es", "vip": True, "langgraph_step": 1, "agent_id": "desk", "thread_id": "t"}},
        {"langfuse.trace.metadata.language": '"es"', "langfuse.trace.metadata.vip": True},
        {"langsmith.metadata.language": "es", "langsmith.metadata.vip": True, "langsmith.metadata.ls_provider": "x"},
        {"traceloop.association.properties.language": "es", "traceloop.association.properties.vip": True},
        {"ai.telemetry.metadata.language": "es", "ai.settings.context.vip": True, "ai.settings.context.sessionId": "c"},
    ],
)
def test_a_frameworks_metadata_gives_dimensions_without_its_own_notes(attributes):
    call = from_spans(span(1, chat("Hi", "Hello", **{"gen_ai.request.model": "small", "user.id": "u1"}) | attributes))

    told = {"framework": call.framework, "model": "small", "user_id": "u1"}
    assert call.dimensions == told | {"language": "es", "vip": "true"}


def test_a_voice_frameworks_own_span_carries_the_applications_attributes():
    attributes = {"language": "es", "room_id": "RM_1", "lk.agent_name": "desk"}
    call = from_spans(span(1, attributes, scope="livekit-agents", name="agent_session"))

    assert call.dimensions == {"framework": "livekit", "language": "es"}


def test_real_clients_give_their_model_and_no_stray_keys():
    for folder in (folder for folder in CAPTURES if folder.parent.name == "wire"):
        call = rebuild(read_capture(folder))

        assert call.dimensions["model"].startswith("gpt-4.1-mini"), folder.name
        assert call.dimensions.keys() <= {"framework", "model", "transport", "user_id"}, folder.name


def test_masking_reaches_metadata_and_the_tags_that_are_dimensions():
    masker, tags = Masker("key", ("US",)), ["goal:call:Ring 415-555-0132", "customer:ann@example.com", "language:es"]
    hidden = masker.dimension("customer", "ann@example.com")
    want = [tags[0], f"customer:{hidden}", tags[2]]

    report = json.loads(masker.report(json.dumps({"tags": tags, "metadata": {"account_id": "ann@example.com"}})))

    assert PLACEHOLDER.fullmatch(hidden)
    assert report == {"tags": want, "metadata": {"account_id": hidden}}
    assert json.loads(masker.attribute("session.tags", json.dumps(tags))) == want
    assert masker.attribute("langsmith.span.tags", ", ".join(tags)) == ", ".join(want)
    assert json.loads(masker.attribute("tag", json.dumps({"name": tags[1]}))) == {"name": want[1]}


def test_the_migration_gives_stored_calls_what_assembly_would(tmp_path):
    cases = [TAGS, [], [f"k{n}:{n}" for n in range(MAX_DIMENSIONS + 5)]]

    async def migrated(db):
        await apply(db, [name for name in migrations() if name < "0033"])
        rows = ({"id": str(n), "tags": tags, "framework": "report", "status": "OPEN"} for n, tags in enumerate(cases))
        await db.insert("sessions", rows)
        await apply(db, migrations().keys())
        return await db.column("dimensions", dict[str, str], "SELECT dimensions FROM sessions ORDER BY id")

    with closing(EmbeddedBackend(tmp_path)) as backend, closing(Database(backend, threads=1)) as db:
        found = asyncio.run(migrated(db))

    assert [[*each.items()] for each in found] == [[*from_reports({"tags": t}).dimensions.items()] for t in cases]
