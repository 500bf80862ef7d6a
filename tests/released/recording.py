"""Records what a release stores and answers. Run it where that release's `aftercall` is installed:

python -m tests.released.recording tests/fixtures/released/format-N
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.judge import ScriptedJudge, completion
from tests.support.samples import report, tool_use
from tests.support.server import COMMAND, Server
from tests.support.waiting import until

_VERDICT = "reasoning turns judgeModel judgedAt review { value agrees note drawn outdated }"
_REFUND = '{agentId: "support", goalName: "refund"}'
QUESTIONS = [
    f"""{{ sessions(first: 100) {{ nodes {{ id status startedAt durationMs accountId promptVersion {{ label }}
      transcript {{ role text toolName toolArguments toolFailed interrupted }}
      goals {{ name description source verdict {{ met whatWentWrong {_VERDICT} }} }}
      monitorVerdicts {{ monitorId revision value {_VERDICT} }} }} }} }}""",
    """{ agents { nodes { id sessionCount goalNames goals { name description }
      promptVersions { nodes { label metTotal } }
      goalSummary { metTotal unmetTotal goals { name description metTotal days { day unmetTotal } } } } } }""",
    """{ monitors { nodes { name revision
      summary { sessionCount judgedCount meanScore days { day affectedCount } } } } }""",
    """{ experiments { nodes { name status snapshots { rows { name judgedA } }
      results { name armA { judged value } armB { judged value } } } } }""",
    f"""{{ judgeAccuracy(scope: {_REFUND}) {{
      judge {{ id }} saidYes {{ reviewedCount }} saidNo {{ reviewedCount }} }} }}""",
    f"{{ failures(scope: {_REFUND}) {{ preview {{ upToDate }} analysis {{ id reasons {{ name count }} }} }} }}",
    '{ rejudgePreview(scope: {agentId: "support"}) { calls } }',
    "{ alerts { name below } }",
]


def calls():
    """They span a month's end, and hold every kind of turn and of spacing that a digest has to agree on."""
    odd = ["\tTwo  spaces,\r\na break\x0b\x0c ", "No\u00a0break, \u2003wide, \x1f\x85 and 😀", "Plain"]
    for n in range(24):
        day = f"2026-{'11-30' if n < 12 else '12-01'}"
        call = report(f"call-{n}", f"{'YES' * (n % 2)} {odd[n % 3]} SCORE{1 + n % 5}", version=f"v{1 + n // 2 % 2}")
        call["messages"][1]["interrupted"] = n % 4 == 0
        call["messages"] += tool_use("look_up", " done\n", '{"id":  7}', is_error=n % 3 == 0)
        yield call | {"started_at": f"{day}T10:{n:02}:00Z", "ended_at": f"{day}T11:00:00Z", "account_id": f"a{n % 2}"}


def _fill(server, judge):
    def change(name, arguments, fields=""):
        payload = server.gql(f"mutation {{ {name}({arguments}) {{ {fields} userErrors {{ message }} }} }}")
        assert not payload["userErrors"], payload
        return payload

    checks = ['FLAG, instructions: "Upset?"', 'SCORE, instructions: "Warm?", scaleMin: 1, scaleMax: 5']
    made = [
        change("monitorCreate", f'input: {{name: "{check[:4]}", kind: {check}}}', "monitor { id }")["monitor"]["id"]
        for check in (*checks, "RULE, rule: {kind: TOOL_FAILED}", "RULE, rule: {kind: LATENCY_OVER, limit: 1}")
    ]
    change("agentGoalsSet", 'input: {agentId: "support", goals: [{name: "polite", description: "Stays polite"}]}')
    server.send(*calls(), report("grown", started_at="2026-12-02T10:00:00Z", ended_at="2026-12-02T10:01:00Z"))
    server.await_summary(sessionsTotal=25)
    for number in range(6):
        id = change("reviewDraw", f"scope: {_REFUND}", "session { id }")["session"]["id"]
        change("reviewSubmit", f'input: {{sessionId: "{id}", goalName: "refund", value: {number % 2}, note: "Seen"}}')
    change("reviewSubmit", f'input: {{sessionId: "call-1", monitorId: "{made[1]}", value: 3}}')
    change("reviewSubmit", 'input: {sessionId: "grown", goalName: "refund", value: 1}')
    longer = [*report("grown")["messages"], {"role": "user", "content": "YES, thanks"}]
    server.send(report("grown", messages=longer, started_at="2026-12-02T10:00:00Z", ended_at="2026-12-02T10:02:00Z"))
    until(lambda: (server.session("grown")["goals"][0]["verdict"] or {}).get("met"))

    a, b = (
        v["id"]
        for v in server.gql('{ agent(id: "support") { promptVersions { nodes { id } } } }')["promptVersions"]["nodes"]
    )
    arms = f'armA: {{promptVersionIds: ["{a}"]}}, armB: {{promptVersionIds: ["{b}"]}}, startsAt: "2026-11-01T00:00:00Z"'
    rows = f'monitorIds: {json.dumps(made)}, goalNames: ["refund"]'
    experiment = change("experimentCreate", f'input: {{name: "Prompts", {arms}, {rows}}}', "experiment { id }")
    change("experimentConclude", f'id: "{experiment["experiment"]["id"]}"')
    rule = f'below: 0.1, windowMinutes: 60, minCalls: 1000, webhookUrl: "{server.url}/none"'
    change("alertCreate", f'input: {{name: "Refunds", {rule}}}')
    judge.script = _one_reason
    change("reasonsFind", f"scope: {_REFUND}")
    until(lambda: server.gql(QUESTIONS[5])["analysis"]["reasons"])


def _one_reason(request):
    named = {"reasons": [{"name": "Scripted", "description": "A scripted reason."}]}
    return 200, completion(json.dumps({"note_1": "reason_1"} if "reason_1:" in request.text else named))


def record(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, closing(ScriptedJudge()) as judge:
        server = Server(Path(scratch), judge=judge).start()
        try:
            _fill(server, judge)
            (folder / "answers.json").write_text(json.dumps([*map(server.gql, QUESTIONS)]) + "\n")
            subprocess.run([COMMAND, "backup", folder / "backup.tar.zst"], env=server.env, check=True)
        finally:
            server.stop()
        with tarfile.open(folder / "store.tar.xz", "w:xz") as archive:
            archive.add(server.env["AFTERCALL_DATA_DIR"], "data")


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
