"""What several of these tests ask of the API."""

import json
import re

from tests.support.api import attempt, look_up
from tests.support.judge import completion
from tests.support.waiting import until


def send_judged(server, reports):
    """Sends one agent's calls, and waits until each has its verdicts."""
    agent = reports[0]["agent_id"]
    total = server.summary(agent).get("sessionCount", 0) + len(reports)
    server.send(*reports)
    until(lambda: look_up(server, "agent", agent, "statusCounts { judged }") == {"statusCounts": {"judged": total}}, 90)


def already_judged(call, met, line="It went wrong.", model="scripted-judge"):
    """The report as an export has it, with its verdict, so that it needs no request."""
    verdict = {"name": "refund", "description": "The refund is done", "met": met, "reasoning": "Scripted answer."}
    verdict |= {"what_went_wrong": "" if met else line, "turns": [1], "judge_model": model}
    return call | {"goal_verdicts": [verdict | {"judged_at": call["ended_at"]}]}


def scope_of(agent):
    return {"agentId": agent, "goalName": "refund"}


def submit(server, session_id, value, **more):
    given = {"sessionId": session_id, "value": value, **({} if "monitorId" in more else {"goalName": "refund"})}
    return attempt(server, "reviewSubmit", "review { value agrees note drawn outdated }", input=given | more)


def wrong_field(payload):
    """The field that a refused mutation names, or else its code."""
    (error,) = payload["userErrors"]
    return (error["field"] or [error["code"]])[-1]


def notes(request):
    """Of a request about reasons."""
    return {key: json.loads(text) for key, text in re.findall(r"^(note_\d+): (.*)$", request.text, re.MULTILINE)}


def by_first_word(request):
    """A script for the model: it names two reasons, and sorts each note by its first word."""
    if not notes(request):
        return None
    if request.text.endswith("Name the reasons."):
        answer = {
            "reasons": [{"name": name, "description": "Scripted."} for name in ("Card declined", "Caller hung up")]
        }
    else:
        keys = {"Card": "reason_1", "Caller": "reason_2"}
        answer = {key: keys.get(note.split()[0], "other") for key, note in notes(request).items()}
    return 200, completion(json.dumps(answer), prompt_tokens=len(request.text) // 4)
