import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aftercall.schema.calls.conversation import PLACEHOLDER
from tests.privacy.support import everything_on_disk, recordings, upload
from tests.support.samples import PROTOBUF, key_values, report, span, traces
from tests.support.waiting import until

CARD = "4242 4242 4242 4242"
WIRE = Path(__file__).parent.parent / "fixtures/wire"


def chat(session_id, says, **attributes):
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": says}]}])
    own = {"session.id": session_id, "gen_ai.request.model": "m", "gen_ai.input.messages": messages, **attributes}
    event = {"name": "heard", "attributes": key_values({"text": says})}
    return span("chat", own, trace=session_id, events=[event], status={"code": 2, "message": says})


def test_with_masking_on_nothing_reaches_the_disk_the_judge_or_the_log(serve, judge):
    server = serve(judge=judge, AFTERCALL_MASK="true", AFTERCALL_IDLE_SECONDS=1)
    read_back = report("+14155550132", account_id="billing@example.com", goals=())
    read_back["tags"] = ["goal:callback:Offers 415-555-0199"]
    read_back["messages"] = [{"role": "user", "content": CARD}, {"role": "assistant", "content": CARD.replace(" ", "")}]
    server.send(read_back)
    server.http("/v1/traces", traces(chat("spans", f"It is {CARD}")), PROTOBUF)
    upload(server, "RM_masked", f"It is {CARD}", audio=b"sound")
    for folder in WIRE.iterdir():
        server.replay(folder)

    call = server.await_session("+14155550132", accountId="billing@example.com")
    (placeholder,) = {turn["text"] for turn in call["transcript"]}
    assert PLACEHOLDER.fullmatch(placeholder)
    assert call["goals"][0]["description"] == "Offers 415-555-0199"
    assert server.await_session("spans", "NOTHING_TO_JUDGE")["transcript"][0]["text"] == f"It is {placeholder}"
    server.await_session("RM_masked")
    assert server.gql('{ session(id: "RM_masked") { masked recordingUrl } }') == {"masked": True, "recordingUrl": None}
    for folder in WIRE.iterdir():
        wanted = json.loads((folder / "expected.json").read_text())
        turns = server.await_session(wanted["session_id"], agent={"id": wanted["agent_id"]})["transcript"]
        assert len(turns) == len(wanted["messages"]) + len(wanted["tool_calls"])
    seen = everything_on_disk(server) + server.log() + "".join(request.text for request in judge.requests)
    assert placeholder in seen
    assert CARD not in seen
    assert CARD.replace(" ", "") not in seen
    assert not recordings(server)


def test_livekits_flag_masks_that_call_alone(serve):
    server = serve(AFTERCALL_IDLE_SECONDS=1)
    upload(server, "RM_flagged", CARD, audio=b"sound", redaction_enabled=True)
    upload(server, "RM_plain", CARD)
    flagged = chat("flagged", CARD, **{"lk.redaction.enabled": True})
    server.http("/v1/traces", traces(flagged, chat("plain", CARD)), PROTOBUF)

    statuses = {
        "RM_flagged": "PENDING",
        "RM_plain": "PENDING",
        "flagged": "NOTHING_TO_JUDGE",
        "plain": "NOTHING_TO_JUDGE",
    }
    said = {id: server.await_session(id, status)["transcript"][0]["text"] for id, status in statuses.items()}

    assert said["RM_plain"] == said["plain"] == CARD
    assert said["RM_flagged"] == said["flagged"]
    assert PLACEHOLDER.fullmatch(said["flagged"])
    assert not recordings(server)


def test_large_requests_are_masked_together_or_alone_and_each_gets_its_own_answer(serve):
    server = serve(AFTERCALL_MASK="true", AFTERCALL_IDLE_SECONDS=1)
    padding = {"padding": "Nothing to mask. " * 3_000}
    bodies = {f"little-{n}": traces(chat(f"little-{n}", CARD, **padding)) for n in range(6)}
    bodies["much"] = traces(chat("much", f"{CARD}. " * 8_000))
    bodies["refused"] = traces(chat("x" * 2_000, CARD, **padding))

    with ThreadPoolExecutor(len(bodies)) as pool:
        sent = {id: pool.submit(server.http, "/v1/traces", body, PROTOBUF) for id, body in bodies.items()}

    assert {answer.result().status for answer in sent.values()} == {200}
    assert [id for id, answer in sent.items() if answer.result().body] == ["refused"]
    for id in bodies.keys() - {"refused"}:
        call = server.await_session(id, "NOTHING_TO_JUDGE")
        assert (call["spanCount"], PLACEHOLDER.sub("", call["transcript"][0]["text"]).strip(". ")) == (1, "")


def masking_processes(server):
    lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    children = [pid for found in lists for pid in found.read_text().split()]
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def has_ended(pid):
    try:
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_other_senders_are_answered_while_a_large_value_is_masked(serve):
    server = serve(AFTERCALL_MASK="true", AFTERCALL_IDLE_SECONDS=1)
    large = traces(chat("table", "415-555-0132 " * 200_000))
    (for_small_jobs,) = masking_processes(server)  # It starts with the server.

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(server.http, "/v1/traces", large, PROTOBUF)
        (worker,) = until(lambda: set(masking_processes(server)) - {for_small_jobs})
        os.kill(worker, signal.SIGSTOP)  # as if it took for ever
        try:
            upload(server, "RM_beside", CARD)
            for id, says in (("small", CARD), ("medium", f"{CARD}. " * 3_000)):
                assert server.http("/v1/traces", traces(chat(id, says)), PROTOBUF).status == 200
            assert not slow.done()
        finally:
            os.kill(worker, signal.SIGKILL)

    assert slow.result().status == 503
    assert server.http("/v1/traces", large, PROTOBUF).status == 200
    for id in ("small", "medium", "table"):
        (turn,) = server.await_session(id, "NOTHING_TO_JUDGE")["transcript"]
        assert not PLACEHOLDER.sub("", turn["text"]).strip(". ")
    workers = masking_processes(server)
    server.kill()
    until(lambda: all(map(has_ended, workers)))
