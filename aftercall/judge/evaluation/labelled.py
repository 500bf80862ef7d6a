"""The file of labelled conversations: one JSON object a line. docs/reference/judge.md describes it."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from aftercall.schema.calls.conversation import Role, Turn
from aftercall.schema.calls.tags import MAX_GOALS
from aftercall.schema.errors import Rejected

MAX_LINE_CHARACTERS = 16_000_000
_PROBLEMS_SHOWN = 10

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Group = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Message(_Part):
    role: Annotated[Literal["user", "assistant", "tool"], BeforeValidator(lambda role: str(role).strip().lower())]
    text: str
    name: str | None = None
    failed: bool = False
    interrupted: bool = False

    def as_turn(self) -> Turn:
        if self.role != "tool":
            return Turn(Role(self.role.upper()), self.text, interrupted=self.interrupted)
        arguments, result = _split_tool_call(self.text)
        return Turn(Role.TOOL, result, tool_name=self.name or "", tool_arguments=arguments, tool_failed=self.failed)


class Label(_Part):
    name: _Name
    description: _Name
    when: _Name | None = None
    expected: bool | None
    """None says that the condition does not hold."""
    kind: _Group = None

    @model_validator(mode="after")
    def _only_a_condition_can_fail_to_hold(self) -> Self:
        if self.expected is None and not self.when:
            raise ValueError("`expected` may be null only for a goal that has a `when`")
        return self


class Labelled(_Part):
    id: _Name
    source: _Group = None
    messages: list[Message] = Field(min_length=1)
    goals: list[Label] = Field(min_length=1, max_length=MAX_GOALS)

    @property
    def characters(self) -> int:
        return sum(len(message.text) for message in self.messages)


def read(path: Path) -> list[Labelled]:
    """Raises `Rejected` for any bad line, since figures from part of a file would pass for those of the whole."""
    conversations: list[Labelled] = []
    first_lines: dict[str, int] = {}
    problems: list[str] = []
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                problems.append(f"line {number}: longer than {MAX_LINE_CHARACTERS:,} characters")
                break
            if len(problems) == _PROBLEMS_SHOWN:
                problems.append(f"from line {number} on, nothing was checked")
                break
            if line.isspace():
                continue
            try:
                conversation = Labelled.model_validate_json(line)
            except ValidationError as error:
                problems.append(f"line {number}: {_describe(error)}")
                continue
            if (first := first_lines.setdefault(conversation.id, number)) != number:
                problems.append(f"line {number}: the same id as line {first}")
            conversations.append(conversation)
    if problems:
        raise Rejected("\n  ".join([f"{path} should hold one labelled conversation a line, in JSON:", *problems]))
    if not conversations:
        raise Rejected(f"{path} holds no conversations.")
    return conversations


def sample(conversations: Sequence[Labelled], size: int, seed: int) -> list[Labelled]:
    """Ranked by a hash, so the draw ignores the order of lines, and a larger sample holds every smaller one."""
    return sorted(conversations, key=lambda drawn: hashlib.sha256(f"{seed}:{drawn.id}".encode()).digest())[:size]


def _describe(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        return "not one whole JSON value"
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    return f"{where}: {problem['msg']}" if where else problem["msg"]


def _split_tool_call(text: str) -> tuple[str, str]:
    """Its arguments and its result. Text of any other shape is all result."""
    try:
        call = json.loads(text)
    except (ValueError, RecursionError):
        return "", text
    if not isinstance(call, dict) or call.keys() != {"arguments", "result"}:
        return "", text
    return _as_text(call["arguments"]), _as_text(call["result"])


def _as_text(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()
