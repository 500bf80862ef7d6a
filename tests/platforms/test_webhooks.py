import json
import time

import pytest

from tests.cli.commands import exported, run, write_lines
from tests.platforms.records import RECORDS, SECRETS, credentials, event, post
from tests.support.waiting import until

each_platform = pytest.mark.parametrize("platform", RECORDS)
START = int(time.time()) - 600


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(AFTERCALL_MASK=True, **SECRETS)


def ended(server, id):
    return until(lambda: [call for call in exported(server) if call["id"] == id])[0]


@each_platform
def test_a_signed_call_is_stored_once_masked_and_can_be_erased(server, platform):
    body = event(platform, RECORDS[platform](platform, START, says="Café card 4242 4242 4242 4242"))

    assert [post(server, platform, body).json() for _ in range(2)] == [{"accepted": 1}] * 2

    call = ended(server, platform)
    assert "Café card [CARD_" in json.dumps(call, ensure_ascii=False)
    assert "recording_url" not in call
    assert server.summary(f"bakery-{platform}")["sessionCount"] == 1
    server.gql(f'mutation {{ sessionErase(id: "{platform}") {{ deletedId }} }}')
    assert post(server, platform, body).status == 200
    assert server.session(platform) == {}


@each_platform
def test_a_missing_wrong_stale_or_borrowed_credential_is_refused(server, platform):
    body = json.dumps(event(platform, RECORDS[platform]("refused", START))).encode()
    wrong = [{}, credentials(platform, body, secrets=dict.fromkeys(SECRETS, "other"))]
    if platform != "vapi":
        (header,) = credentials(platform, body)
        wrong += [credentials(platform, body, age=age) for age in (3_600, -3_600)]
        wrong += [credentials(platform, body + b" "), {header: "é"}, {"Authorization": "Bearer api-token"}]

    assert {post(server, platform, body, headers).status for headers in wrong} == {401}
    assert server.session("refused") == {}


def test_a_platforms_secret_may_only_send(server):
    assert server.http("/api/export", None, {"Authorization": "Bearer retell-secret"}).status == 401


def test_an_event_of_no_use_is_taken_however_large_and_a_misdirected_call_is_not(server):
    audio = b'{"type": "post_call_audio", "data": {"full_audio": "%b"}}' % (b"A" * (65 << 20))
    unused = {"vapi": {"message": {"type": "status-update"}}, "retell": {"event": "call_started"}, "elevenlabs": audio}

    assert [post(server, platform, body).json() for platform, body in unused.items()] == [{"accepted": 0}] * 3
    misdirected = post(server, "vapi", event("retell", RECORDS["retell"]("a", START)))
    assert (misdirected.status, "/v1/webhooks/retell" in misdirected.json()["message"]) == (400, True)
    assert post(server, "vapi", b"[]").status == 400


def test_a_closed_server_names_the_secret_that_it_lacks(serve):
    server = serve(AFTERCALL_API_TOKEN="api-token")
    for platform, setting in zip(RECORDS, [*SECRETS][1:], strict=True):
        refusal = post(server, platform, event(platform, RECORDS[platform]("a", START)))
        assert (refusal.status, setting in refusal.json()["message"]) == (401, True)


def test_retells_two_events_make_one_call_in_either_order_and_a_file_adds_nothing(serve, judge, tmp_path):
    server = serve(judge=judge)
    server.gql("""mutation { agentGoalsSet(input: {agentId: "bakery-retell", goals: [{name: "a", description: "b"}]}) {
      userErrors { message } } }""")
    records = [RECORDS["retell"](id, START, says=f"REF{id};") for id in ("forwards", "backwards")]
    for record, order in zip(records, (1, -1), strict=True):
        for body in [{"event": "call_ended", "call": record | {"call_analysis": None}}, event("retell", record)][
            ::order
        ]:
            assert post(server, "retell", body, headers={}).status == 200
            server.await_session(record["call_id"])
        until(lambda record=record: server.session(record["call_id"])["evaluations"])

    others = [RECORDS["vapi"]("filed", START), event("elevenlabs", RECORDS["elevenlabs"]("saved", START))]
    done = run(server, "import", write_lines(tmp_path / "calls.jsonl", *records, *others), "--yes")

    assert "The file has 4 calls: 2 new, 2 already stored." in done.stdout, done.stderr
    assert ended(server, "filed")["recording_url"] == "https://example.com/a.wav"
    assert sorted(judge.calls) == ["backwards", "forwards"]
