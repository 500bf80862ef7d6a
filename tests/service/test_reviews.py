import json
from pathlib import Path

import pytest

from aftercall.judge.evaluation import labelled
from aftercall.schema.calls.conversation import Role, Turn
from tests.service.operations import already_judged, scope_of, send_judged, submit, wrong_field
from tests.support.api import add_experiment, add_monitor, attempt, version_ids
from tests.support.samples import ago, report

REFERENCE = json.loads((Path(__file__).parents[1] / "stats" / "reference_values.json").read_text())
COUNTS = "{ judgedCount reviewedCount agreedCount skippedCount remainingCount }"
ACCURACY = f"""query($scope: ScopeInput!, $judge: ID) {{ judgeAccuracy(scope: $scope, judgeId: $judge) {{
  judge {{ id model }} judges {{ id model description judgedCount }} judgeRate saidYes {COUNTS} saidNo {COUNTS}
  estimate {{ correctedRate interval {{ low high }} sensitivity specificity kappa }} }} }}"""
REVIEWS = """query($id: ID!) { session(id: $id) {
  goals { verdict { met review { value agrees note drawn outdated } } }
  monitorVerdicts { value review { value } } } }"""


def try_draw(server, scope, judge=None):
    return attempt(server, "reviewDraw", "session { id }", scope=scope, judgeId=judge)


def draw(server, scope, judge=None):
    return (try_draw(server, scope, judge)["session"] or {}).get("id")


def accuracy(server, scope, judge=None):
    return server.gql(ACCURACY, scope=scope, judge=judge)


def reviewed(server, scope, judge=None):
    found = accuracy(server, scope, judge)
    return found["saidYes"]["reviewedCount"] + found["saidNo"]["reviewedCount"]


def on_verdict(server, mutation, id):
    return attempt(server, mutation, "review { value }", input={"sessionId": id, "goalName": "refund"})


def judged_calls(agent, yes, no, name="", model="scripted-judge", **more):
    """An id holds "-yes-" if the judge said met."""
    ids = [f"{agent}{name}-yes-{n}" for n in range(yes)] + [f"{agent}{name}-no-{n}" for n in range(no)]
    return [already_judged(report(id, agent=agent, **more), "-yes-" in id, model=model) for id in ids]


def test_a_correction_shows_beside_the_verdict_and_changes_no_rate(server, agent):
    send_judged(server, [report(agent, agent=agent)])

    submit(server, agent, 0)
    submit(server, agent, 1, note=" The refund is in turn 2. ")

    review = {"value": 1, "agrees": False, "note": "The refund is in turn 2.", "drawn": False, "outdated": False}
    assert server.gql(REVIEWS, id=agent)["goals"] == [{"verdict": {"met": False, "review": review}}]
    assert server.summary(agent)["completionRate"] == 0
    assert on_verdict(server, "reviewDelete", agent) == {"review": None, "userErrors": []}


def test_a_score_is_corrected_within_its_scale(server, agent):
    monitor = add_monitor(server, agent, "SCORE")
    send_judged(server, [report(agent, "SCORE2", agent=agent)])

    assert wrong_field(submit(server, agent, 6, monitorId=monitor)) == "value"
    submit(server, agent, 4.5, monitorId=monitor)

    assert server.gql(REVIEWS, id=agent)["monitorVerdicts"] == [{"value": 2, "review": {"value": 4.5}}]
    assert wrong_field(try_draw(server, {"monitorId": monitor})) == "monitorId"


def test_a_review_needs_a_verdict_and_a_yes_or_a_no(server, agent):
    send_judged(server, [report(agent, agent=agent)])

    assert wrong_field(submit(server, "unknown", 1)) == "sessionId"
    assert wrong_field(submit(server, agent, 1, goalName="unknown")) == "goalName"
    assert wrong_field(submit(server, agent, 1, goalName=None)) == "input"
    assert wrong_field(submit(server, agent, 0.5)) == "value"
    assert wrong_field(submit(server, agent, 1, note="x" * 2001)) == "note"


@pytest.mark.slow
@pytest.mark.parametrize("case", REFERENCE["judge_correction"], ids=lambda case: str(case["input"]["judged"]))
def test_drawn_labels_give_the_reference_values_and_hand_picked_ones_stay_out(server, case):
    given, expected = case["input"], case["expected"]
    agent = f"reference-{given['judged']}"
    calls = judged_calls(agent, given["flagged"], given["judged"] - given["flagged"])
    send_judged(server, calls)
    answers = {
        True: [1] * given["x1"] + [0] * (given["n1"] - given["x1"]),
        False: [1] * given["x0"] + [0] * (given["n0"] - given["x0"]),
    }
    drawn = set()
    while answers[True] or answers[False]:
        drawn.add(id := draw(server, scope_of(agent)))
        if left := answers["-yes-" in id]:
            assert submit(server, id, left.pop())["review"]["drawn"]
        else:
            on_verdict(server, "reviewSkip", id)
    before = accuracy(server, scope_of(agent))

    others = [call["id"] for call in calls if call["id"] not in drawn]
    for id in others[:10] + others[-10:]:
        assert not submit(server, id, int("-no-" in id))["review"]["drawn"]

    assert accuracy(server, scope_of(agent)) == before
    estimate = before["estimate"]
    assert list(estimate.pop("interval").values()) == pytest.approx(expected["interval"])
    assert list(estimate.values()) == pytest.approx(
        [expected[k] for k in ("rate", "sensitivity", "specificity", "kappa")]
    )


@pytest.mark.slow
def test_the_order_of_the_draws_does_not_tell_what_the_judge_said(server, agent):
    """Taking the two sides in turn splits every pair. Chance does that once in a hundred million runs."""
    send_judged(server, judged_calls(agent, 64, 64))
    said = []
    for _ in range(64):
        submit(server, id := draw(server, scope_of(agent)), 1)
        said.append("-yes-" in id)

    assert any(first == second for first, second in zip(said[::2], said[1::2], strict=True))
    assert 20 <= sum(said) <= 44


def test_a_draw_stands_until_it_is_answered_or_skipped(server, agent):
    send_judged(server, judged_calls(agent, 2, 2))
    scope = scope_of(agent)
    first = draw(server, scope)
    send_judged(server, judged_calls(agent, 30, 30, "-later"))
    assert draw(server, scope) == first

    on_verdict(server, "reviewSkip", first)
    second = draw(server, scope)
    submit(server, first, 1)
    submit(server, second, 1)

    found = accuracy(server, scope)
    assert second != first
    assert (found["saidYes"]["skippedCount"] + found["saidNo"]["skippedCount"], reviewed(server, scope)) == (1, 1)
    assert found["estimate"] is None
    on_verdict(server, "reviewDelete", second)
    assert (draw(server, scope), reviewed(server, scope)) == (second, 0)


@pytest.mark.slow
def test_a_review_that_is_taken_back_comes_before_the_call_drawn_since(server, agent):
    send_judged(server, judged_calls(agent, 8, 8))
    for _ in range(8):
        submit(server, answered := draw(server, scope_of(agent)), 1)
        draw(server, scope_of(agent))
        on_verdict(server, "reviewDelete", answered)

        assert draw(server, scope_of(agent)) == answered
        submit(server, answered, 1)


def test_a_call_that_was_corrected_by_hand_is_still_drawn(server, agent):
    send_judged(server, calls := judged_calls(agent, 1, 1))
    for call in calls:
        submit(server, call["id"], 1)
    assert reviewed(server, scope_of(agent)) == 0

    while id := draw(server, scope_of(agent)):
        submit(server, id, 1)

    found = accuracy(server, scope_of(agent))
    assert (found["saidYes"]["agreedCount"], found["saidNo"]["agreedCount"], reviewed(server, scope_of(agent))) == (
        1,
        0,
        2,
    )


def test_a_draw_counts_in_narrower_scopes_and_never_in_wider_ones(server, agent):
    send_judged(server, judged_calls(agent, 1, 0, "-old") + judged_calls(agent, 1, 0, "-new", version="v2"))
    both = {"goalName": "refund", "experimentId": add_experiment(server, agent, goalNames=["refund"])}
    scopes = [scope_of(agent), both, both | {"arm": "A"}, both | {"arm": "B"}]

    submit(server, draw(server, both | {"arm": "B"}), 1)
    assert [reviewed(server, scope) for scope in scopes] == [0, 0, 0, 1]

    while id := draw(server, scope_of(agent)):
        submit(server, id, 1)
    assert [reviewed(server, scope) for scope in scopes] == [2, 2, 1, 1]


def test_each_judge_is_measured_apart(server, agent):
    send_judged(server, judged_calls(agent, 2, 1, "-old", model="retired", started_ago=900))
    submit(server, draw(server, scope_of(agent)), 1)
    send_judged(server, judged_calls(agent, 1, 1, "-new"))

    current, retired = accuracy(server, scope_of(agent))["judges"]

    assert (current["model"], retired["model"], retired["judgedCount"]) == ("scripted-judge", "retired", 3)
    assert (reviewed(server, scope_of(agent)), reviewed(server, scope_of(agent), retired["id"])) == (0, 1)
    assert "-old" in draw(server, scope_of(agent), retired["id"])
    assert wrong_field(try_draw(server, scope_of(agent), "unknown")) == "judgeId"


def test_a_label_on_a_call_that_has_since_grown_is_asked_for_again(server, agent):
    send_judged(server, [call := report(agent, agent=agent)])
    submit(server, draw(server, scope_of(agent)), 0)

    server.send(call | {"ended_at": ago(0), "messages": [*call["messages"], {"role": "user", "content": "YES"}]})
    server.await_summary(agent, metTotal=1)

    assert server.gql(REVIEWS, id=agent)["goals"][0]["verdict"]["review"]["outdated"]
    assert server.http(f"/api/reviews/labels.jsonl?agent_id={agent}").body == b""
    assert (reviewed(server, scope_of(agent)), draw(server, scope_of(agent))) == (0, agent)
    assert submit(server, agent, 1)["review"]["drawn"]


def test_a_flag_has_a_queue_too_and_an_empty_one_says_so(server, agent):
    scope = {"monitorId": add_monitor(server, agent)}
    assert (draw(server, scope), accuracy(server, scope)["judge"]) == (None, None)
    send_judged(server, [report(agent, "YES", agent=agent)])

    submit(server, draw(server, scope), 0, **scope)

    assert accuracy(server, scope)["saidYes"] == {
        "judgedCount": 1,
        "reviewedCount": 1,
        "agreedCount": 0,
        "skippedCount": 0,
        "remainingCount": 0,
    }


def test_judge_eval_reads_the_exported_labels(server, agent, tmp_path):
    call = report("exported", "Café\u2028", agent=agent, goals=["refund", "greeting"])
    call["messages"] += [
        {"role": "assistant", "tool_calls": [{"id": "t", "function": {"name": "pay", "arguments": '{"sum":12}'}}]},
        {"role": "tool", "tool_call_id": "t", "content": '{\n"card": "declined"}', "is_error": True},
    ]
    send_judged(server, [call])
    submit(server, draw(server, scope_of(agent)), 1)
    submit(server, "exported", 0, goalName="greeting")
    route = f"/api/reviews/labels.jsonl?agent_id={agent}"

    (file := tmp_path / "labels.jsonl").write_bytes(server.http(route).body)

    (read,) = labelled.read(file)
    assert [(g.name, g.expected, g.kind) for g in read.goals] == [
        ("refund", True, "drawn"),
        ("greeting", False, "picked"),
    ]
    assert read.messages[-1].as_turn() == Turn(Role.TOOL, '{"card":"declined"}', "pay", '{"sum":12}', tool_failed=True)
    assert [goal["name"] for goal in server.http(route + "&kind=drawn").json()["goals"]] == ["refund"]
    assert server.http(route + "&kind=random").status == 400


@pytest.mark.slow
def test_twenty_labels_give_a_corrected_rate(server, agent):
    send_judged(server, judged_calls(agent, 30, 30))
    for _ in range(20):
        submit(server, id := draw(server, scope_of(agent)), int("-yes-" in id))

    assert accuracy(server, scope_of(agent))["estimate"]["correctedRate"] == 0.5


@pytest.mark.parametrize("unmet", [0, 2])
def test_labelling_every_call_gives_the_rate_of_the_labels(server, unmet):
    send_judged(server, judged_calls(agent := f"census-{unmet}", 4 - unmet, unmet))
    while id := draw(server, scope_of(agent)):
        assert accuracy(server, scope_of(agent))["estimate"] is None
        submit(server, id, int(not id.endswith("-yes-0")))

    assert accuracy(server, scope_of(agent))["estimate"]["correctedRate"] == 0.75


def test_two_wordings_in_use_do_not_take_turns(server, agent):
    def send(number, wording):
        send_judged(server, [report(f"{agent}-{number}", agent=agent, goals=(), tags=[f"goal:refund:{wording}"])])
        return accuracy(server, scope_of(agent))["judges"][0]["description"]

    assert [*map(send, range(4), ["Old", "New", "Old", "New"])] == ["Old", "New", "New", "New"]


def test_a_version_has_a_corrected_rate_of_its_own(server, agent):
    send_judged(server, judged_calls(agent, 2, 0, "-old") + judged_calls(agent, 2, 0, "-new", version="v2"))
    while id := draw(server, scope_of(agent)):
        submit(server, id, int("-new" in id))
    query = """query($scope: ScopeInput!, $version: ID!) {
      judgeAccuracy(scope: $scope, filter: {promptVersionIds: [$version]}) { estimate { correctedRate } } }"""

    versions = version_ids(server, agent).items()
    rates = {label: server.gql(query, scope=scope_of(agent), version=id)["estimate"] for label, id in versions}

    assert rates == {"v1": {"correctedRate": 0}, "v2": {"correctedRate": 1}}


def test_an_answer_keeps_a_corrections_note_and_undo_brings_the_correction_back(server, agent):
    send_judged(server, judged_calls(agent, 1, 0))
    id = draw(server, scope_of(agent))
    correction = submit(server, id, 0, note="See turn 2.", picked=True)["review"]
    assert (correction["drawn"], reviewed(server, scope_of(agent))) == (False, 0)

    answer = submit(server, id, 1)["review"]
    on_verdict(server, "reviewUndo", id)

    assert (answer["note"], answer["drawn"]) == ("See turn 2.", True)
    assert server.gql(REVIEWS, id=id)["goals"][0]["verdict"]["review"] == correction
    assert draw(server, scope_of(agent)) == id


def test_a_skip_can_be_taken_back(server, agent):
    send_judged(server, judged_calls(agent, 3, 0))
    on_verdict(server, "reviewSkip", skipped := draw(server, scope_of(agent)))
    assert draw(server, scope_of(agent)) != skipped

    on_verdict(server, "reviewUnskip", skipped)

    assert (draw(server, scope_of(agent)), accuracy(server, scope_of(agent))["saidYes"]["skippedCount"]) == (skipped, 0)
