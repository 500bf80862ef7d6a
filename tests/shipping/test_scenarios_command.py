"""`aftercall scenarios`, with a scripted model that answers as a good one would, or as a careless one."""

import json

import pytest
import yaml
from google.protobuf.json_format import ParseDict
from livekit.agents.simulation import ScenarioGroup

from tests.cli.commands import run
from tests.shipping.runs import settle, simulated
from tests.support.judge import completion, error
from tests.support.samples import ago, report, tool_use

INVENTED = {
    "real_details": ["Wilhelmina Quarrington", "77231"],
    "persona": "You are Tomas Lindqvist: blunt, and #1 at moaning. You are at tomas@example.com or (415) 555-0134.",
    "wants": "You want your money back for order 5823.",
}
REAL = "I am Wilhelmina Quarrington and order 77231 came with a cracked lid"


def failure(agent, number=0, **more):
    return report(f"{agent}-{number}", REAL, agent=agent, **more)


def answer(model, *answers):
    """Each request gets the next answer, and the last one is repeated."""
    left = [*answers]

    def script(request):
        given = left.pop(0) if len(left) > 1 else left[0]
        return (200, completion(json.dumps(INVENTED | given))) if isinstance(given, dict) else given

    model.script = script
    model.requests.clear()


def scenarios(server, agent, folder, *more, **options):
    return run(server, "scenarios", folder, "--agent", agent, *more, **options)


def loaded(folder):
    """LiveKit's loader is in Go. It fills this message from keys of the same names."""
    return ParseDict(yaml.safe_load((folder / "scenarios.yaml").read_text()), ScenarioGroup())


def test_last_weeks_failures_become_a_livekit_file(server, model, agent, tmp_path):
    tags = ["goal:greeting:The caller is greeted", "goal:Full refund:It is issued", "goal_when:Full refund:It is due"]
    met, old = report(f"{agent}-met", "YES", agent=agent), failure(agent, 1, started_ago=9 * 86_400)
    settle(server, [failure(agent, tags=tags), met, old], simulated(agent, "v1", ["No"]))
    answer(model, {})

    done = scenarios(server, agent, tmp_path, "--verdict", "unmet", "--since", ago(7 * 86_400), stdin=b"y\n")

    (scenario,) = loaded(tmp_path).scenarios
    assert scenario.instructions == (
        "You are Tomas Lindqvist: blunt, and #1 at moaning. You are at (a made-up e-mail address) or "
        "(a made-up phone number). You want your money back for order 5823."
    )
    assert (
        scenario.agent_expectations == "- The caller is greeted\n- It is issued. This is required only when: It is due"
    )
    assert f"{scenario.label}  from {server.url}/calls?call={agent}-0" in done.stdout
    assert (done.returncode, "Read them before you commit them" in done.stdout) == (0, True)
    assert f"{agent}-0" not in (tmp_path / "scenarios.yaml").read_text()


def test_nothing_is_spent_before_the_preview_is_accepted(server, model, agent, tmp_path):
    settle(server, [failure(agent), failure(agent, 1, goals=()), failure(agent, 2, messages=[])])
    answer(model, {})

    declined = scenarios(server, agent, tmp_path / "out", stdin=b"n\n")
    keyless = {"AFTERCALL_URL": server.url, "OPENAI_BASE_URL": model.url}
    dry, refused = (scenarios(server, agent, tmp_path / "out", flag, env=keyless) for flag in ("--dry-run", "--yes"))

    assert (declined.returncode, dry.returncode, model.requests, [*tmp_path.iterdir()]) == (1, 0, [], [])
    assert "OPENAI_API_KEY is not set" in refused.stderr
    for said in ("1 transcript will be sent to", "at 127.0.0.1: about", "there is no goal", "words are missing"):
        assert said in declined.stdout


def test_an_answer_that_copies_is_asked_for_again_and_never_written(server, model, agent, tmp_path):
    messages = [{"role": "user", "content": REAL}, *tool_use("find", '{"city": "Ambleside"}')]
    settle(server, [failure(agent, messages=messages)])
    answer(model, {"persona": "You are from Ambleside."}, {"wants": "Your order 77231 came with a cracked lid."})

    done = scenarios(server, agent, tmp_path, "--yes")

    assert (done.returncode, len(model.requests), [*tmp_path.iterdir()]) == (1, 3, [])
    assert 'Use none of them: ["Ambleside"]' in model.requests[1].text
    assert ("kept copying" in done.stderr, "77231" in done.stdout + done.stderr) == (True, False)


def test_a_goal_that_names_the_caller_is_reworded(server, model, agent, tmp_path):
    settle(server, [failure(agent, tags=["goal:Refund Quarrington:Order 77231 is refunded"])])
    answer(model, {"criterion_1": "Order 5823 is refunded"})

    done = scenarios(server, agent, tmp_path, "--yes")

    (scenario,) = loaded(tmp_path).scenarios
    assert (scenario.agent_expectations, scenario.label[:5]) == ("Order 5823 is refunded", "call-")
    assert "a goal was reworded" in done.stdout


def test_a_second_run_adds_only_new_calls_and_keeps_edits(server, model, agent, tmp_path):
    settle(server, [failure(agent, number, started_ago=600 - number) for number in range(3)])
    own = "\ufeff# Ours\r\nname: shop\r\nscenarios:\r\n  - label: by-hand  # keep\r\n    instructions: Be brief."
    (tmp_path / "scenarios.yaml").write_bytes(own.encode())
    answer(model, error(429, headers={"Retry-After": "0"}), {})

    for limit in (1, 3, 3):
        assert scenarios(server, agent, tmp_path, "--yes", "--limit", limit).returncode == 0

    assert (model.calls[:2], sorted(model.calls[2:])) == ([f"{agent}-2"] * 2, [f"{agent}-0", f"{agent}-1"])
    assert len({scenario.label for scenario in loaded(tmp_path).scenarios}) == 4
    assert "by-hand  # keep" in (tmp_path / "scenarios.yaml").read_text()


def test_pipecats_manifest_gives_the_bot_each_scenarios_name(server, model, agent, tmp_path):
    settle(server, [failure(agent, number) for number in range(2)])
    answer(model, {})

    for limit in (1, 2):
        scenarios(
            server, agent, tmp_path / "evals", "-y", "--format=Pipecat", "--bot", tmp_path / "b.py", "--limit", limit
        )

    suite = yaml.safe_load((tmp_path / "evals/manifest.yaml").read_text())["suite"]
    assert [entry["bot"] for entry in suite] == ["../b.py"] * 2
    for entry in suite:
        file = yaml.safe_load((tmp_path / "evals" / entry["scenarios"][0]).read_text())
        assert entry["runner_body"] == {"data": {"scenario": file["name"]}}
        assert (file["scenarios"][0]["goal"], file["scenarios"][0]["success"]) == (
            INVENTED["wants"],
            "The refund is done",
        )


@pytest.mark.parametrize(("text", "message"), [("a: [", "is not YAML"), ("scenarios: []", "must end with its")])
def test_a_file_that_cannot_be_added_to_costs_nothing(server, model, tmp_path, text, message):
    settle(server, [failure(agent := f"unusable-{len(text)}")])
    (tmp_path / "scenarios.yaml").write_text(text)
    answer(model, {})

    assert message in scenarios(server, agent, tmp_path, "--yes").stderr
    assert "is not a folder" in scenarios(server, agent, tmp_path / "scenarios.yaml", "--yes").stderr
    assert (model.requests, (tmp_path / "scenarios.yaml").read_text()) == ([], text)


def test_a_provider_that_is_down_stops_the_run(server, model, agent, tmp_path):
    settle(server, [failure(agent, number) for number in range(8)])
    answer(model, {}, error(401, "The key is wrong."))

    done = scenarios(server, agent, tmp_path, "--yes", env=server.env | {"AFTERCALL_JUDGE_CONCURRENCY": "1"})

    assert (done.returncode, len(loaded(tmp_path).scenarios), len(set(model.calls))) == (1, 1, 4)
    assert "7 calls gave no scenario" in done.stderr
