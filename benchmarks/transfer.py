"""Import, export, search, erase, backup, and one very long call."""

import json
import random
import subprocess

from benchmarks import loads
from benchmarks.harness import send_grpc, serving, show, timed
from tests.support.samples import span, traces
from tests.support.server import COMMAND

SEARCH = '{ sessions(filter: {search: "never said this"}) { nodes { id } } }'


def run(scale):
    for calls in (round(5_000 * scale), round(50_000 * scale)):
        _move(calls)
    for exchanges in (50, 500):
        _long_call(exchanges)


def _move(calls):
    with serving() as server:

        def command(*arguments):
            return timed(
                subprocess.run,
                [COMMAND, *arguments],
                env=server.env,
                cwd=server.folder,
                check=True,
                capture_output=True,
            )

        with (server.folder / "calls.jsonl").open("w") as file:
            file.writelines(json.dumps(loads.session_report(number)) + "\n" for number in range(calls))
        seconds = {"import": command("import", "--yes", "calls.jsonl")}
        seconds["import"] += timed(server.await_summary, "support", 600, sessionCount=calls)
        seconds["export"] = command("export", "out.jsonl")
        seconds["search"] = timed(server.gql, SEARCH)
        seconds["backup"] = command("backup", "store.tar.zst")
        seconds["erase one"] = timed(server.gql, 'mutation { sessionErase(id: "call-0") { deletedId } }')
        show(f"{calls:,} calls", ", ".join(f"{what} {taken:.2f} s" for what, taken in seconds.items()))


def _long_call(exchanges):
    """Each model call repeats the whole history, so the bytes grow with the square of the turns."""
    chance, history, payloads = random.Random(1), [], []
    for number in range(exchanges):
        history += [
            {"role": role, "parts": [{"type": "text", "content": loads.prose(chance, 90)}]}
            for role in ("user", "assistant")
        ]
        said = {"gen_ai.input.messages": json.dumps(history[:-1]), "gen_ai.output.messages": json.dumps(history[-1:])}
        payloads.append(
            traces(span(f"chat {number}", {"session.id": "long", "gen_ai.request.model": "m", **said}, at=number))
        )
    with serving() as server:
        send_grpc(server, payloads)
        server.send({"id": "long", "agent_id": "support"})
        seconds = timed(server.await_summary, sessionCount=1)
        assert len(server.session("long")["transcript"]) == 2 * exchanges
        megabytes = sum(map(len, payloads)) / 1e6
        show(
            f"a call of {exchanges} exchanges, {megabytes:.1f} MB",
            f"assembled {seconds:.2f} s after its end, 1 s of quiet included",
        )
