"""How long `aftercall check` and `aftercall scenarios` take. The model is scripted, and answers at once."""

import json
import resource
import subprocess
import time
from contextlib import closing
from random import Random

from benchmarks.harness import cpu_seconds, serving, show
from tests.shipping.runs import settle, simulated
from tests.support.api import add_monitor
from tests.support.judge import ScriptedJudge, completion
from tests.support.samples import report
from tests.support.server import COMMAND

_GOALS = ("refund", "greeting", "identity", "summary")
_CALLER = {"real_details": [], "persona": "You are Tomas, a blunt man.", "wants": "You want your money back."}


def run(scale):
    with closing(ScriptedJudge()) as judge, serving(judge=judge) as server:
        judge.script = lambda request: None if request.keys else (200, completion(json.dumps(_CALLER)))
        for count in (round(40 * scale), round(400 * scale)):
            agent, random = f"agent-{count}", Random(0)
            add_monitor(server, agent, "SCORE")
            says = [
                [f"{'YES' * (random.random() < 0.8)} SCORE{random.randint(1, 5)}" for _ in range(count)]
                for _ in range(6)
            ]
            runs = (simulated(agent, f"v{number % 2}", each, goals=_GOALS) for number, each in enumerate(says))
            for calls in (*runs, [_real(agent, number) for number in range(count)]):
                settle(server, calls)
            check = ("check", "--agent", agent, "--baseline", "v0", "--candidate", "v1", "--calls", 3 * count)
            show(f"check, {6 * count:,} calls and 5 rows", _measure(server, *check))
            scenarios = ("scenarios", server.folder / agent, "--agent", agent, "--limit", count, "--yes")
            show(f"scenarios, {count:,} calls of 20 turns", _measure(server, *scenarios))


def _real(agent, number):
    said = "I am calling from Ambleside about order {}, which came on the wrong day and in the wrong colour."
    messages = [
        {"role": role, "content": said.format(10_000 + turn)} for turn, role in enumerate(("user", "assistant") * 10)
    ]
    return report(f"{agent}-{number}", agent=agent, messages=messages)


def _measure(server, *arguments):
    def used():
        return cpu_seconds(server), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()

    before = used()
    done = subprocess.run([COMMAND, *map(str, arguments)], env=server.env, capture_output=True, text=True)
    assert not done.stderr, done.stderr
    in_server, in_command, wall = (after - start for after, start in zip(used(), before, strict=True))
    return f"{wall:.1f} s, with {in_command:.2f} s of CPU in the command and {in_server:.2f} s in the server"
