"""A scripted stand-in for the judge model. It says nothing about how well a real model judges."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from aftercall.demo import word_match
from aftercall.demo.calls import Call
from aftercall.demo.reasons import ScriptedReasons
from aftercall.demo.story import Finding

MODEL = "scripted-demo-judge"

_QUESTION = re.compile(r"^((?:goal|flag|score)_\d+): (\{.*\})$", re.MULTILINE)
_TURN = re.compile(r'^\{"turn":.*\}$', re.MULTILINE)


class ScriptedJudge:
    """Gives the findings that were written with each story. For any other call or question, it matches words."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._findings = {tuple(turn.text for turn in call.conversation.turns): call.findings for call in calls}
        self._reasons = ScriptedReasons(calls)

    def answer(self, prompt: str) -> dict[str, Any]:
        return self._reasons.answer(prompt) or self._verdicts(prompt)

    def _verdicts(self, prompt: str) -> dict[str, Any]:
        turns = [orjson.loads(line) for line in _TURN.findall(prompt)]
        texts = tuple(turn.get("text", turn.get("result", "")) for turn in turns)
        written = self._findings.get(texts, {})
        return {key: _verdict(orjson.loads(asked), texts, written) for key, asked in _QUESTION.findall(prompt)}


def _verdict(question: Mapping[str, Any], texts: tuple[str, ...], written: Mapping[str, Finding]) -> dict[str, Any]:
    if "goal" in question:
        found = written.get(question["goal"]) or word_match.yes_or_no(question["goal"], texts)
        wrong = None if found.value else found.what_went_wrong or word_match.NOTHING_MATCHED
        verdict: dict[str, Any] = {"met": bool(found.value), "what_went_wrong": wrong}
    elif "problem" in question:
        found = written.get(question["problem"]) or word_match.yes_or_no(question["problem"], texts)
        verdict = {"flagged": bool(found.value)}
    else:
        found = written.get(question["score"]) or word_match.score(written)
        # Findings are scored from 1 to 5, and a visitor may choose any scale.
        lowest, highest = question["lowest"], question["highest"]
        verdict = {"score": min(highest, lowest + (highest - lowest) * (found.value - 1) / 4)}
    if "when" in question:
        condition = written.get(question["when"]) or word_match.yes_or_no(question["when"], texts)
        found, verdict = found if condition.value else condition, {"applies": bool(condition.value)} | verdict
    return {"reasoning": found.reasoning, "turns": found.turns, **verdict}
