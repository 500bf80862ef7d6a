"""Edits from two API processes that share one ClickHouse server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.operations import already_judged, send_judged
from tests.support.api import add_monitor, attempt, experiment_input, look_up, mistake, mutate, unique, version_ids
from tests.support.clickhouse import new_database, query
from tests.support.samples import report
from tests.support.waiting import until

FLAG = {"name": "Upset", "kind": "FLAG", "instructions": "The caller is upset."}
ALERT = {"name": "Low", "below": 0.5, "windowMinutes": 5, "minCalls": 1_000, "webhookUrl": "http://127.0.0.1:9/"}


@pytest.fixture(scope="module")
def store(clickhouse_address):
    url = new_database(clickhouse_address)
    yield url
    query(clickhouse_address, f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]}")


@pytest.fixture(scope="module")
def processes(store, serve_for_module, module_judge):
    return [serve_for_module(judge=module_judge, AFTERCALL_CLICKHOUSE_URL=store) for _ in range(2)]


def at_once(processes, change, count=6):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda number: change(processes[number % 2], number), range(count)))


def codes(payloads):
    return sorted(error["code"] for payload in payloads for error in payload["userErrors"])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "fields"), [("monitor", FLAG), ("alert", ALERT)])
def test_of_several_edits_to_one_version_exactly_one_is_kept(processes, kind, fields):
    id = mutate(processes[0], f"{kind}Create", f"{kind} {{ id }}", input=fields)["id"]
    for turn in range(4):
        version = look_up(processes[1], kind, id, "version")["version"]

        def rename(api, number, turn=turn, version=version):
            name = f"{turn}-{number}"
            return attempt(
                api, f"{kind}Update", f"{kind} {{ name version }}", id=id, input={"name": name}, version=version
            )

        answers = at_once(processes, rename)

        assert codes(answers) == ["CONFLICT"] * 5
        assert [answer[kind] for answer in answers if answer[kind]] == [look_up(processes[0], kind, id, "name version")]


def test_edits_with_no_version_each_get_a_revision_of_their_own(processes, agent):
    id = add_monitor(processes[0], agent)

    def reword(api, number):
        change = {"instructions": f"Wording {number}"}
        return mutate(api, "monitorUpdate", "monitor { revision instructions }", id=id, input=change)

    told = sorted(at_once(processes, reword), key=lambda monitor: -monitor["revision"])

    assert look_up(processes[1], "monitor", id, "revisions { revision instructions }")["revisions"][:-1] == told


@pytest.mark.parametrize(("kind", "fields"), [("monitor", FLAG), ("alert", ALERT)])
def test_a_create_that_is_sent_again_makes_one_thing(processes, kind, fields):
    request, create = unique(), f"{kind}Create"

    made = at_once(
        processes, lambda api, _: mutate(api, create, f"{kind} {{ id version }}", input=fields, requestId=request)
    )

    assert made == [made[0]] * 6
    assert mistake(processes[0], create, input=fields | {"name": "Other"}, requestId=request) == (
        "CONFLICT",
        "requestId",
    )
    assert mutate(processes[0], create, f"{kind} {{ id }}", input=fields)["id"] != made[0]["id"]


def test_a_repeated_create_does_not_bring_back_what_was_deleted(processes):
    api, request = processes[0], unique()
    first, again = (
        attempt(api, "alertCreate", "alert { id } signingSecret", input=ALERT, requestId=request) for _ in "12"
    )
    assert first == again
    mutate(api, "alertDelete", id=first["alert"]["id"])

    assert mistake(api, "alertCreate", input=ALERT, requestId=request) == ("CONFLICT", "requestId")


def test_an_edit_that_is_sent_again_succeeds_and_changes_nothing(processes, agent):
    api = processes[0]
    id = add_monitor(api, agent)
    edit = {"id": id, "input": {"instructions": "New."}, "version": look_up(api, "monitor", id, "version")["version"]}

    assert [mutate(api, "monitorUpdate", "monitor { revision }", **edit) for _ in "12"] == [{"revision": 2}] * 2


def test_an_edit_wins_over_a_row_from_a_clock_that_was_ahead(processes, store, agent):
    api = processes[0]
    id = add_monitor(api, agent)
    ahead = "updated_at + INTERVAL 3 HOUR AS updated_at"
    query(store, f"INSERT INTO monitors SELECT * REPLACE ({ahead}) FROM monitors WHERE id = '{id}'")

    for name in ("Second", "Third"):
        mutate(api, "monitorUpdate", id=id, input={"name": name})
        assert look_up(api, "monitor", id, "name") == {"name": name}


def test_a_write_that_left_no_row_blocks_no_later_edit(processes, store, agent):
    api = processes[0]
    id = add_monitor(api, agent)
    mutate(api, "monitorUpdate", id=id, input={"instructions": "Lost."})
    query(store, f"ALTER TABLE monitors DELETE WHERE id = '{id}' AND revision = 2")
    until(lambda: look_up(api, "monitor", id, "revision") == {"revision": 1})

    mutate(api, "monitorUpdate", id=id, input={"instructions": "Kept."})

    assert look_up(api, "monitor", id, "revision instructions") == {"revision": 2, "instructions": "Kept."}


def test_stale_goals_and_a_stale_experiment_are_refused(processes, agent):
    one, other = processes
    send_judged(one, [already_judged(report(f"{agent}-{v}", agent=agent, version=v), True) for v in ("v1", "v2")])
    given = experiment_input(*([id] for id in version_ids(one, agent).values()))
    request = unique()
    made = [
        mutate(api, "experimentCreate", "experiment { id version }", input=given, requestId=request)
        for api in processes
    ]
    no_goals = look_up(one, "agent", agent, "goalsVersion")["goalsVersion"]
    goals = [{"name": "polite", "description": "The agent is polite"}]

    mutate(other, "agentGoalsSet", input={"agentId": agent, "goals": goals}, version=no_goals)
    mutate(other, "experimentUpdate", input={"name": "Theirs"}, **made[0])

    assert made[0] == made[1]
    assert mistake(one, "agentGoalsSet", input={"agentId": agent, "goals": []}, version=no_goals) == (
        "CONFLICT",
        "version",
    )
    assert mistake(one, "experimentUpdate", input={"name": "Mine"}, **made[0]) == ("CONFLICT", "version")
    assert look_up(one, "agent", agent, "goals { name description }") == {"goals": goals}


def test_a_second_reviewer_does_not_replace_the_first(processes, agent):
    send_judged(processes[0], [already_judged(report(agent, agent=agent), False)])
    verdict = "goals { verdict { reviewVersion review { note } } }"
    version = look_up(processes[0], "session", agent, verdict)["goals"][0]["verdict"]["reviewVersion"]

    def review(api, number):
        answer = {"sessionId": agent, "goalName": "refund", "value": 1, "note": f"Reviewer {number}"}
        return attempt(api, "reviewSubmit", "review { note }", input=answer, version=version)

    answers = at_once(processes, review)

    kept = look_up(processes[1], "session", agent, verdict)["goals"][0]["verdict"]["review"]
    assert (codes(answers), [answer["review"] for answer in answers if answer["review"]]) == (["CONFLICT"] * 5, [kept])
    named = {"sessionId": agent, "goalName": "refund"}
    assert mistake(processes[1], "reviewDelete", input=named, version=version) == ("CONFLICT", "version")


@pytest.mark.parametrize(
    ("mutation", "fields", "message"),
    [
        ("alertCreate", ALERT | {"below": 1.5}, "The limit must be over 0% and at most 100%, and this is 150%."),
        ("alertCreate", ALERT | {"webhookUrl": " "}, "The webhook's URL cannot be empty."),
        ("monitorCreate", FLAG | {"name": "é" * 150}, "The name is too long: it has 150 characters, and 100 fit."),
        (
            "monitorCreate",
            FLAG | {"kind": "SCORE", "scaleMin": 5, "scaleMax": 1},
            "The highest score must be above the lowest.",
        ),
    ],
)
def test_messages_are_in_the_words_and_units_of_the_form(processes, mutation, fields, message):
    assert [error["message"] for error in attempt(processes[0], mutation, input=fields)["userErrors"]] == [message]
