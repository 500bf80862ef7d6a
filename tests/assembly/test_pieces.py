"""Pieces come in any order, twice or late, and still make one call."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import add_monitor, await_assembly, await_empty_queue, ids, look_up, mistake, mutate, unique
from tests.support.samples import PROTOBUF, ago, exchange, report, span, tool_use, traces
from tests.support.waiting import until


@pytest.fixture(scope="module")
def judge(module_judge):
    return module_judge


@pytest.fixture(scope="module")
def server(serve_for_module, judge):
    return serve_for_module(judge=judge, AFTERCALL_IDLE_SECONDS=0.3)


@pytest.fixture
def call():
    return unique("call")


@pytest.fixture
def agent():
    return unique("agent")


def export(server, agent, *spans):
    assert server.http("/v1/traces", traces(*spans, resource={"service.name": agent}), PROTOBUF).status == 200


def settle(server):
    await_assembly(server)
    until(lambda: b"\naftercall_open_calls 0.0" in server.http("/metrics").body)
    await_empty_queue(server)


def calls_of(server, agent):
    found = look_up(server, "agent", agent, "sessions { nodes { id } }")
    return sorted(ids(found["sessions"])) if found else []


def said(call):
    return [turn["text"] for turn in call["transcript"] if turn["role"] == "USER"]


def verdicts(call):
    return {goal["name"]: goal["verdict"] and goal["verdict"]["met"] for goal in call["goals"]}


def pieces(id, with_reports):
    """Each is a path and a body. Some spans name the call, one names a lesser id, and the rest join by trace."""
    first, second = f"{id}/1", f"{id}/2"
    spans = [
        span("call", {"session.id": id, "session.tags": ["goal:one:First", "agent_id:shuffled"]}, trace=first),
        exchange("hello", "Hello", trace=first, parent="call", at=1),
        span("follow-up", {"session.id": id, "session.tags": ["goal:two:Second"]}, trace=second, at=5),
        exchange("more", "YES", {"gen_ai.conversation.id": f"{id}/lesser"}, trace=second, parent="follow-up", at=6),
    ]
    times = {"started_at": "2026-01-31T23:59:00Z", "agent": "shuffled"}
    reports = [
        report(id, "Draft", goals=("three",), ended_at="2026-02-01T00:01:00Z", **times),
        report(id, "YES", goals=("four",), ended_at="2026-02-01T00:02:00Z", **times),
        {"id": id, "agent_id": "shuffled", "account_id": "acme"},
    ]
    sent = [("/v1/traces", traces(one), PROTOBUF) for one in spans]
    return sent + [("/v1/sessions", one) for one in reports if with_reports]


@pytest.mark.slow
def test_any_order_and_repetition_gives_one_result(server):
    """Many calls share each round, and each gets its own seeded order, repeats and pauses."""
    cases = {f"shuffled-{seed}": seed for seed in range(40)}
    rounds = [defaultdict(list) for _ in range(3)]
    for id, seed in cases.items():
        chance, whole = random.Random(seed), pieces(id, with_reports=seed % 2)
        sent = whole + chance.choices(whole, k=chance.randrange(4))
        chance.shuffle(sent)
        for piece in sent:
            chance.choice(rounds)[id].append(piece)

    def send_in_order(sent):
        assert {server.http(*piece).status for piece in sent} == {200}

    with ThreadPoolExecutor(len(cases)) as senders:
        for by_call in rounds:
            list(senders.map(send_in_order, by_call.values()))
            settle(server)

    results = {False: [], True: []}
    for id, seed in cases.items():
        call = server.await_session(id, spanCount=4)
        call["transcript"] = [turn | {"text": turn["text"].replace(id, "")} for turn in call["transcript"]]
        results[bool(seed % 2)].append({name: call[name] for name in call.keys() - {"id", "judging"}})
    for with_reports, (first, *others) in results.items():
        assert said(first) == (["YES REF;"] if with_reports else ["Hello", "YES"])
        assert len(verdicts(first)) == (4 if with_reports else 2)
        for other in others:
            assert other == first
    assert calls_of(server, "shuffled") == sorted(cases)
    assert calls_of(server, "support") == []
    assert server.summary("shuffled")["metTotal"] == 20 * 2 + 20 * 4


def test_a_late_goal_is_judged_alone_and_a_changed_transcript_again(server, judge, call, agent):
    first = report(call, "No", agent=agent)
    server.send(first)
    server.await_summary(agent, unmetTotal=1)

    respaced = [message | {"content": message["content"].replace(" ", "  ")} for message in first["messages"]]
    server.send(first | {"messages": respaced}, {"id": call, "agent_id": agent, "tags": ["goal:late"]})
    server.await_summary(agent, unmetTotal=2)
    server.send(report(call, "YES", agent=agent, ended_at=ago(1)))
    server.await_summary(agent, sessionCount=1, metTotal=2, unmetTotal=0)

    assert [len(request.keys) for request in judge.requests if request.call == call] == [1, 1, 2]


@pytest.mark.parametrize("change", [{"is_error": True}, {"interrupted": True}])
def test_a_late_flag_that_the_judge_reads_has_the_call_judged_again(server, judge, call, agent, change):
    def told(flags, ended_ago):
        first, reply = report(call, "YES")["messages"]
        messages = [first, *tool_use("refund", "{}", **flags), reply | flags]
        return report(call, agent=agent, messages=messages, ended_at=ago(ended_ago))

    server.send(told({}, 20))
    server.await_summary(agent, metTotal=1)

    server.send(told(change, 1))

    until(lambda: judge.calls.count(call) == 2)
    first, second = (request.text for request in judge.requests if request.call == call)
    assert first != second


def test_a_review_does_not_pass_to_another_transcript_of_equal_length(server, call, agent):
    def review():
        return look_up(server, "session", call, "goals { verdict { review { outdated } } }")["goals"][0]["verdict"]

    server.send(first := report(call, "No", agent=agent))
    server.await_summary(agent, unmetTotal=1)
    mutate(server, "reviewSubmit", input={"sessionId": call, "goalName": "refund", "value": 0})
    server.send(first | {"account_id": "acme"})
    server.await_session(call, accountId="acme")
    assert review() == {"review": {"outdated": False}}

    server.send(report(call, "YES", agent=agent, ended_at=ago(1)))

    server.await_summary(agent, metTotal=1)
    assert review() == {"review": {"outdated": True}}


def test_a_stray_note_leaves_a_judged_call_as_it_was(server, judge, call, agent):
    export(
        server,
        agent,
        exchange(
            "chat", f"YES REF{call};", {"session.id": call, "session.tags": ["goal:a", f"agent_id:{agent}"]}, trace=call
        ),
    )
    before = server.await_session(call)

    server.send({"id": call, "agent_id": "crm", "tags": ["noted"]})

    assert server.await_session(call, tags=[*before["tags"], "noted"]) | {"tags": before["tags"]} == before
    assert (look_up(server, "session", call, "framework")["framework"] != "report", judge.calls.count(call)) == (
        True,
        1,
    )


def test_a_call_of_two_accounts_is_in_the_list_and_export_of_neither(server, call, agent):
    ann, bob = unique("acme"), unique("globex")
    server.send(report(call, "YES, I am Ann", agent=agent, account_id=ann))
    server.await_session(call, accountId=ann)

    export(server, agent, exchange("chat", "I am Bob", {"session.id": call, "account_id": bob}, trace=call))

    failed = server.await_session(call, "FAILED", accountId=None, transcript=[])
    assert f"different accounts: {ann} and {bob}" in failed["failure"]
    for account in (ann, bob):
        listed = server.gql("query($id: String) { sessions(filter: {accountId: $id}) { nodes { id } } }", id=account)
        assert (ids(listed), server.http(f"/api/export?account={account}").body) == ([], b"")


def test_an_answer_about_a_transcript_that_has_since_changed_is_void(server, judge, call, agent):
    judge.script = lambda request: judge.hang() if request.call == call else None
    server.send(report(call, "YES", agent=agent))
    until(lambda: call in judge.calls)

    server.send(report(call, "No", agent=agent, ended_at=ago(1)))
    until(lambda: said(server.session(call)) == [f"No REF{call};"])
    judge.released.set()

    assert verdicts(server.await_session(call)) == {"refund": False}


def test_a_late_report_moves_a_call_to_its_agent_and_month(server, call, agent):
    export(server, f"{agent}-guess", exchange("chat", "From spans", {"session.id": call}, trace=call))
    server.await_session(call, "NOTHING_TO_JUDGE")

    server.send(report(call, "YES", agent=agent, started_at="2025-06-01T10:00:00+02:00"))

    stored = server.await_session(call, startedAt="2025-06-01T08:00:00Z", spanCount=1)
    assert said(stored) == [f"YES REF{call};"]
    assert (calls_of(server, agent), calls_of(server, f"{agent}-guess")) == ([call], [])


def test_a_report_without_times_keeps_its_first_arrival(server, call, agent):
    server.send({"id": call, "agent_id": agent})
    first = server.await_session(call, "NO_TRANSCRIPT")

    server.send({"id": call, "agent_id": agent, "account_id": "acme"})

    server.await_session(
        call, "NO_TRANSCRIPT", accountId="acme", startedAt=first["startedAt"], endedAt=first["endedAt"]
    )


@pytest.mark.parametrize(("other", "cause"), [({"agent_id": "rival"}, "agents"), ({"account_id": "rival"}, "accounts")])
def test_reports_that_conflict_fail_the_call_and_leave_every_rate(server, call, agent, other, cause):
    first = report(call, "YES", agent=agent, account_id="acme")
    server.send(first)
    server.await_summary(agent, metTotal=1)

    server.send(first | other)

    failed = server.await_session(call, "FAILED")
    assert f"different {cause}" in failed["failure"]
    assert server.summary(failed["agent"]["id"])["completionRate"] is None
    assert mistake(server, "sessionRetry", id=call) == ("CONFLICT", "id")


def test_a_provisional_call_is_replaced_when_its_id_arrives(server, call, agent):
    model_call = exchange("chat", "Hello", trace=call, parent="root")
    export(server, agent, model_call, span("no model here", trace=f"{call}/plain"))
    server.await_session(model_call.trace_id.hex(), "NOTHING_TO_JUDGE", provisional=True)
    assert calls_of(server, agent) == [model_call.trace_id.hex()]

    export(server, agent, span("root", {"session.id": call}, trace=call))

    assert said(server.await_session(call, "NOTHING_TO_JUDGE", provisional=False, spanCount=2)) == ["Hello"]
    assert calls_of(server, agent) == [call]


def test_a_provisional_call_goes_to_the_judge_only_with_a_goal(server, judge, call, agent):
    add_monitor(server, agent)
    bare = exchange("chat", f"REF{call};", trace=call)
    tagged = exchange("chat", "YES", {"session.tags": ["goal:done"]}, trace=f"{call}/tagged")

    export(server, agent, bare, tagged)

    assert len(server.await_session(tagged.trace_id.hex())["monitorVerdicts"]) == 1
    server.await_session(bare.trace_id.hex(), "NOTHING_TO_JUDGE")
    assert call not in judge.calls


def test_calls_that_share_a_trace_each_get_the_spans_below_them(server, call, agent):
    def root(name):
        return span(name, {"session.id": f"{call}/{name}"}, trace=call, parent="worker")

    def chat(name):
        return exchange(f"chat {name}", f"I am {name}", trace=call, parent=name)

    export(server, agent, span("worker", trace=call), root("x"), chat("x"), chat("y"), chat("z"))
    server.await_session(f"{call}/x", "NOTHING_TO_JUDGE", spanCount=5)
    for name in "yz":
        export(server, agent, root(name))
        server.await_session(f"{call}/{name}", "NOTHING_TO_JUDGE")

    for name in "xyz":
        assert said(server.await_session(f"{call}/{name}", "NOTHING_TO_JUDGE", spanCount=2)) == [f"I am {name}"]
    assert len(calls_of(server, agent)) == 3


def test_an_agents_goals_apply_from_now_on_and_yield_to_a_tag(server, call, agent):
    def set_goals(**goals):
        listed = [{"name": name, "description": description} for name, description in goals.items()]
        mutate(server, "agentGoalsSet", input={"agentId": agent, "goals": listed})

    set_goals(refund="The agent's wording", polite="The agent is polite")
    server.send(report(call, agent=agent))
    goals = server.await_session(call)["goals"]
    set_goals(newer="Set after the call ended")
    server.send({"id": call, "agent_id": agent, "account_id": "acme"})

    assert [(goal["description"], goal["source"]) for goal in goals] == [
        ("The refund is done", "TAG"),
        ("The agent is polite", "AGENT"),
    ]
    server.await_session(call, accountId="acme", goals=goals)


@pytest.mark.parametrize(
    ("goals", "field"),
    [
        ([("a:b", "Colon")], "input.goals.0.name"),
        ([("a", "One"), ("a ", "Two")], "input.goals.1.name"),
        ([("a", " ")], "input.goals.0.description"),
        ([(str(n), "Many") for n in range(51)], "input.goals"),
    ],
)
def test_a_mistake_in_an_agents_goals_names_its_field(server, agent, goals, field):
    given = {"agentId": agent, "goals": [{"name": name, "description": text} for name, text in goals]}

    assert mistake(server, "agentGoalsSet", input=given) == ("INVALID", field)


def test_a_call_with_too_many_goals_says_so(server, call, agent):
    server.send(report(call, agent=agent, goals=range(51)), report(f"{call}/most", agent=agent, goals=range(50)))

    assert "the limit is 50" in server.await_session(call, "FAILED")["failure"]
    server.await_summary(agent, unmetTotal=50)
