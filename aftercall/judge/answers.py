"""Reads the model's answer strictly: exactly one verdict a question, and no guessing."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from aftercall.judge.errors import BadAnswer
from aftercall.judge.prompt import Question
from aftercall.schema.calls.conversation import Goal
from aftercall.schema.features.monitors import MonitorKind

# Some chat templates write the opening tag themselves. Then the closing one ends a line, as it cannot inside JSON.
_THINKING = re.compile(r"\A(<think>.*?</think>|.*?</think>\n)", re.DOTALL)
_FENCE = re.compile(r"```[a-zA-Z]*+(.*)```", re.DOTALL)
# Azure's schemas cannot limit a length.
_LONGEST_REASONING = 2_000
_LONGEST_WHAT_WENT_WRONG = 400


@dataclass(frozen=True, slots=True)
class Answer:
    value: float | None
    """1 for met or flagged, 0 for not, or the score. None when the question's condition does not hold."""
    reasoning: str
    turns: tuple[int, ...]
    what_went_wrong: str = ""


class _Evidence(BaseModel):
    model_config = ConfigDict(strict=True)

    reasoning: str
    turns: list[int]


class _Condition(_Evidence):
    applies: bool


class _Goal(_Evidence):
    met: bool
    what_went_wrong: str | None = None


class _Flag(_Evidence):
    flagged: bool


class _Score(_Evidence):
    score: FiniteFloat


def read_object(text: str) -> dict[str, Any]:
    text = _THINKING.sub("", text.strip()).strip()
    if text.startswith("<think>"):
        raise BadAnswer("The model's answer is only its thinking.")
    if not text:
        raise BadAnswer("The model's answer is empty.")
    if not text.startswith("{") and (fenced := _FENCE.search(text)):
        text = fenced[1]
    try:
        found = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise BadAnswer("The model's answer is not JSON.") from None
    if not isinstance(found, dict):
        raise BadAnswer("The model's answer is not a JSON object.")
    return found


def read(text: str, questions: Mapping[str, Question], turn_count: int) -> list[Answer]:
    """One answer for each of `questions`, in their order. Raises `BadAnswer`."""
    found = read_object(text)
    if found.keys() != questions.keys():
        raise BadAnswer(f"The model's answer does not have exactly the keys {', '.join(questions)}.")
    answers = []
    for key, question in questions.items():
        try:
            answers.append(_answer(found[key], question, turn_count))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, (key, *problem["loc"])))
            raise BadAnswer(f"The model's answer is malformed at {where}: {problem['msg']}.") from None
    return answers


def _answer(found: Any, question: Question, turn_count: int) -> Answer:
    evidence: _Evidence
    value: float | None
    what_went_wrong = ""
    if question.when and not (condition := _Condition.model_validate(found)).applies:
        evidence, value = condition, None
    elif isinstance(question, Goal):
        evidence = goal = _Goal.model_validate(found)
        value = float(goal.met)
        if not goal.met:
            what_went_wrong = (goal.what_went_wrong or "").strip() or goal.reasoning
    elif question.kind is MonitorKind.FLAG:
        evidence = flag = _Flag.model_validate(found)
        value = float(flag.flagged)
    else:
        evidence = score = _Score.model_validate(found)
        value = score.score
        if not question.scale_min <= value <= question.scale_max:
            scale = f"{question.scale_min:g} to {question.scale_max:g}"
            raise BadAnswer(f"The model scored {value:g}, outside the scale of {scale}.")
    turns = tuple(sorted({turn for turn in evidence.turns if 1 <= turn <= turn_count}))
    reasoning = storable(evidence.reasoning, _LONGEST_REASONING)
    return Answer(value, reasoning, turns, storable(what_went_wrong, _LONGEST_WHAT_WENT_WRONG))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise BadAnswer("The model's answer repeats a key.")
    return found


def storable(text: str, limit: int) -> str:
    """JSON can hold half of an emoji, which the store cannot."""
    text = text.strip().encode(errors="replace").decode()
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
