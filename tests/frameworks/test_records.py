from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftercall.frameworks.formats import read_chat
from aftercall.frameworks.records import report_from
from aftercall.frameworks.reports import validate_report
from aftercall.schema.errors import Rejected

CHAT = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
NINE = datetime(2026, 12, 1, 9, tzinfo=UTC)


def rendered(prompt, words):
    def messages(user, agent, write):
        return [write([user, agent][n % 2], text) for n, text in enumerate(words)]

    chat = messages("user", "assistant", lambda role, text: {"role": role, "content": text})
    history = messages("user", "assistant", lambda role, text: {"type": "message", "role": role, "content": [text]})
    history = [{"type": "agent_config_update", "instructions": prompt}, *history]
    return [
        {"messages": [{"role": "system", "content": prompt}, *chat]},
        {"system": prompt, "messages": chat},
        {"system": prompt, "conversations": messages("human", "gpt", lambda role, text: {"from": role, "value": text})},
        {
            "systemInstruction": {"parts": [{"text": prompt}]},
            "contents": messages("user", "model", lambda role, text: {"role": role, "parts": [{"text": text}]}),
        },
        {"items": history},
        {"room_id": "RM_1", "chat_history": {"items": history}},
    ]


WORDS = st.text(alphabet='ab é,"\n', max_size=8).map("Say {}.".format)


@given(WORDS, st.lists(WORDS, min_size=1, max_size=5))
def test_every_kind_gives_the_same_words(prompt, words):
    for record in rendered(prompt, words):
        chat = read_chat(list(validate_report(report_from(record, "shop")).messages))
        assert (chat.system_prompt, [m.text for m in chat.messages], chat.gap) == (prompt, words, None), record


def test_an_id_follows_the_agent_and_the_content_but_not_the_goals():
    def id_of(agent="shop", **record):
        return report_from({"messages": CHAT} | record, agent)["id"]

    assert id_of() == id_of(tags=["goal:sold"]) == id_of(id=None) == id_of(id=" ") == id_of("other", agent_id="shop")
    assert len({id_of(), id_of("other"), id_of(messages=CHAT[:1]), id_of(started_at=1796115600)}) == 4
    assert id_of(id=0) == 0


def test_an_agent_that_the_record_names_outranks_the_default():
    assert report_from({"messages": CHAT, "tags": ["agent_id:own"]}, "shop")["agent_id"] == "own"
    with pytest.raises(Rejected, match="--agent"):
        report_from({"messages": CHAT})


@pytest.mark.parametrize("record", [{"id": 1, "text": "Agent: Hi"}, {"items": [{"sku": 1}]}, {"conversations": []}])
def test_a_record_with_no_transcript_does_not_become_an_empty_call(record):
    assert report_from(record, "shop") is None


def test_livekits_report_brings_its_id_tags_and_times():
    history = {"items": [{"type": "message", "role": "user", "content": ["Hi"], "created_at": NINE.timestamp() + 2}]}
    record = {"room_id": "RM_1", "agent_name": "desk", "tags": ["goal:sold"], "chat_history": history}
    report = validate_report(report_from(record | {"timestamp": NINE.timestamp() + 60, "duration_ms": 60_000}))
    assert (report.id, report.agent_id, report.tags) == ("RM_1", "desk", ("goal:sold",))
    assert (report.started_at, report.ended_at) == (NINE, NINE.replace(minute=1))


@pytest.mark.parametrize(
    "printed",
    [
        "2026-12-01 09:00:00+00",
        "2026-12-01 04:00:00.000000-05",
        "2026-12-01 14:30:00+05:30",
        "2026-12-01 09:00:00 UTC",
        "2026-12-01 09:00:00.000 utc",
        "2026-12-01 10:00:00.000 +0100",
        " 2026-12-01T09:00:00Z ",
        "1796115600",
    ],
)
def test_times_as_databases_print_them(printed):
    assert validate_report({"id": "a", "agent_id": "b", "started_at": printed}).started_at == NINE
