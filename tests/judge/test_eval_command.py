import json
import re
import signal
import subprocess
import threading

import pytest

from tests.judge.rows import labelled
from tests.support.judge import completion, error
from tests.support.server import COMMAND, clean_environment
from tests.support.waiting import until


def row(report, name):
    line = next(line for line in report.splitlines() if line.strip().startswith(f"{name} "))
    return " ".join(line.replace(name, "", 1).split())


def verdicts(path):
    return {line["id"]: line for line in map(json.loads, path.read_text().splitlines())}


def test_reports_each_kind_of_error_and_keeps_failures_out_of_the_rates(judge_eval, judge, tmp_path):
    judge.script = lambda request: (200, completion("No idea.")) if request.call == "broken" else None
    conversations = [
        *(labelled(f"right-{n}", "YES", True, kind="done", source="shop") for n in range(3)),
        labelled("missed", "No", True, kind="done", source="[bold]bank"),
        labelled("fooled", "YES", False, kind="offered", source="[bold]bank"),
        labelled("strict", "No", False, kind="offered", source="[bold]bank"),
        labelled("broken", "No", False, kind="offered"),
    ]
    done = judge_eval(conversations, "--output", "verdicts.jsonl")

    assert done.returncode == 0
    assert row(done.stdout, "All goals") == "4/6 67% [30-90%] 1/2 50% [9-91%] 1/4 25% [5-70%] 1"
    assert row(done.stdout, "shop") == "3/3 100% [44-100%] - 0/3 0% [0-56%] 0"
    assert row(done.stdout, "[bold]bank").startswith("1/3 33%")
    assert row(done.stdout, "(none)") == "- - - 1"
    assert row(done.stdout, "offered") == "1/2 50% [9-91%] 1/2 50% [9-91%] - 1"
    assert "The model's answer is not JSON." in done.stdout
    assert f"{6 * 40 + 3 * 2} out; answered requests: 9" in done.stdout
    assert "7/7" in done.stderr
    assert judge.calls.count("broken") == 3
    written = verdicts(tmp_path / "verdicts.jsonl")
    assert (written["fooled"]["expected"], written["fooled"]["met"], written["fooled"]["failure"]) == (
        False,
        True,
        None,
    )
    assert (written["broken"]["met"], written["broken"]["failure"]) == (None, "The model's answer is not JSON.")


def test_the_request_is_the_same_whatever_the_labels_say(judge_eval, judge):
    first = labelled("a", expected=True, kind="done", source="shop", reward=1, variant="new")
    second = labelled("a", expected=False, kind="offered", source="bank", reward=0) | {"id": "b"}
    judge_eval([first, second])
    assert judge.requests[0].body == judge.requests[1].body


def test_the_request_is_the_one_that_the_server_sends(judge_eval, judge, serve):
    call = {"id": "c1", "function": {"name": "refund", "arguments": '{"order":7}'}}
    messages = [
        {"role": "user", "content": "Hello REFa;"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Too late", "is_error": True},
    ]
    server = serve(judge=judge)
    server.send({"id": "a", "agent_id": "support", "tags": ["goal:refund:The refund is made."], "messages": messages})
    server.await_session("a")

    conversation = labelled("a")
    text = json.dumps({"arguments": {"order": 7}, "result": "Too late"})
    conversation["messages"].append({"role": "tool", "name": "refund", "text": text, "failed": True})
    judge_eval([conversation])
    from_server, from_command = (request.body for request in judge.requests if request.call)
    assert from_command == from_server


def test_samples_among_the_short_conversations_with_another_prompt(judge_eval, judge, tmp_path):
    (tmp_path / "prompt.txt").write_text("\ufeffBe strict.\r\n")
    conversations = [labelled(f"{length}-{n}", "x" * length) for length in (1, 500) for n in range(10)]
    done = judge_eval(
        conversations, "--max-characters", "100", "--sample", "4", "--seed", "3", "--prompt", "prompt.txt"
    )
    assert "20 in the file, 10 of at most 100 characters, 4 drawn with seed 3" in done.stdout
    assert [call.partition("-")[0] for call in judge.calls] == ["1"] * 4
    assert {request.body["messages"][0]["content"] for request in judge.requests} == {"Be strict."}


def test_keeps_as_many_requests_in_flight_as_the_setting_says(judge_eval, judge):
    together, flying, most = threading.Barrier(3), set(), []

    def script(request):
        flying.add(request.call)
        together.wait(30)
        most.append(len(flying))
        flying.remove(request.call)

    judge.script = script
    assert judge_eval([labelled(str(n)) for n in range(9)], AFTERCALL_JUDGE_CONCURRENCY="3").returncode == 0
    assert max(most) == 3


def test_goals_that_err_together_narrow_no_interval(judge_eval):
    goals = [{"name": str(n), "description": "It is done.", "expected": True} for n in range(10)]
    done = judge_eval([labelled(str(n), "YES" if n else "no", goals=goals) for n in range(4)])
    assert row(done.stdout, "All goals").startswith("30/40 75% [30-95%]")  # the interval of 3 in 4


def test_throttling_costs_no_attempt(judge_eval, judge):
    judge.script = lambda request: error(429, headers={"Retry-After": 0}) if len(judge.requests) <= 3 else None
    done = judge_eval([labelled("a", "YES")])
    assert row(done.stdout, "All goals").startswith("1/1 100%")
    assert done.stderr.count("throttling") == 1


def test_a_conversation_that_the_provider_cannot_take_fails_alone(judge_eval, judge):
    faults = {"crash": error(500), "long": error(400, code="context_length_exceeded")}
    judge.script = lambda request: faults.get(request.call)
    done = judge_eval([labelled("crash"), labelled("long"), labelled("fine", "YES")])
    assert row(done.stdout, "All goals") == "1/1 100% [21-100%] - 0/1 0% [0-79%] 2"
    assert sorted(judge.calls) == ["crash", "crash", "crash", "fine", "long"]


def test_a_provider_that_answers_with_nothing_stops_the_run(judge_eval, judge):
    judge.script = lambda request: (200, completion(""))
    done = judge_eval([labelled("a")])
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "aftercall: The provider's answer is empty.")


def test_a_refused_bill_stops_the_run_and_reports_what_was_judged(judge_eval, judge):
    judge.script = lambda request: error(429, type="insufficient_quota") if len(judge.requests) > 2 else None
    done = judge_eval([labelled(str(n), "YES") for n in range(9)], AFTERCALL_JUDGE_CONCURRENCY="1")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("aftercall: The provider refuses the bill")
    assert "Stopped early" in done.stdout
    assert row(done.stdout, "All goals") == "2/2 100% [34-100%] - 0/2 0% [0-66%] 0"
    assert len(judge.calls) == 3


def test_ctrl_c_reports_what_was_judged(judge, tmp_path):
    (tmp_path / "labels.jsonl").write_text("\n".join(json.dumps(labelled(id, "YES")) for id in ("quick", "slow")))
    judge.script = lambda request: judge.hang() if request.call == "slow" else None
    with subprocess.Popen(
        [COMMAND, "judge-eval", "labels.jsonl", "--output", "verdicts.jsonl"],
        env=clean_environment() | judge.env | {"AFTERCALL_JUDGE_CONCURRENCY": "1"},
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        until(lambda: "slow" in judge.calls, 60)
        process.send_signal(signal.SIGINT)
        report = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert row(report, "All goals").startswith("1/1")
    assert verdicts(tmp_path / "verdicts.jsonl").keys() == {"quick"}


def test_a_name_that_the_terminal_cannot_show_does_not_cost_the_report(judge_eval):
    done = judge_eval([labelled("a", "YES", source="Zoë\x1b[2J")], PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert "\x1b" not in done.stdout


def test_a_run_without_one_verdict_exits_with_an_error(judge_eval, judge):
    judge.script = lambda request: (200, completion("It was met."))
    done = judge_eval([labelled("a", expected=False)])
    assert (done.returncode, row(done.stdout, "All goals")) == (1, "- - - 1")


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ([], {"OPENAI_API_KEY": ""}, "OPENAI_API_KEY is not set"),
        (["--output", "labels.jsonl"], {}, "would overwrite labels.jsonl"),
        (["--output", "nowhere/out.jsonl"], {}, "nowhere/out.jsonl: No such file"),
        (["--prompt", "missing.txt"], {}, "missing.txt: No such file"),
        (["--max-characters", "1"], {}, "longer than 1 characters"),
    ],
)
def test_a_mistake_is_told_in_one_line_before_any_request(judge_eval, judge, options, settings, message):
    done = judge_eval([labelled("a")], *options, **settings)
    assert done.returncode == 1
    assert re.fullmatch(f"aftercall: .*{message}.*\n", done.stderr)
    assert not judge.requests


def test_conditions_are_scored_apart(judge_eval):
    def conditional(id, says, expected):
        row = labelled(id, says, expected)
        return row | {"goals": [goal | {"when": "It is asked for"} for goal in row["goals"]]}

    cases = [("SKIP", None), ("No", None), ("SKIP", True), ("YES", True), ("No", False)]
    done = judge_eval([conditional(str(number), *case) for number, case in enumerate(cases)])

    assert row(done.stdout, "All goals").startswith("3/5 ")
    assert row(done.stdout, 'False "applies"').startswith("1/2 ")
    assert row(done.stdout, 'False "not applicable"').startswith("1/3 ")
    assert "may be null only for a goal that has a `when`" in " ".join(
        judge_eval([labelled("a", "No", None)]).stderr.split()
    )
