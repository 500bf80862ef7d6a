"""Text in a message that its speaker did not say: a model's reasoning, and the notes that a hand-off leaves."""

import re

from aftercall.frameworks.values import parse

_REASONING = re.compile(r"\s*<(think|thinking|reasoning|thought)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_REASONING_END = "</think>"
NOTE_OPENING = "For context"
_SAID = re.compile(r"\[[^\]\n]*\] said:\s(?:<<<\w+>>>\n(.*)\n<<<\w+>>>|(.*))", re.DOTALL)


def without_reasoning(reply: str) -> str:
    """Open models reason aloud before they answer. Some templates put the opening tag in the prompt."""
    if opening := _REASONING.match(reply):
        return reply[opening.end() :]
    reasoning, closed, answer = reply.partition(f"\n{_REASONING_END}\n")
    return answer.lstrip() if closed and "<think>" not in reasoning else reply


def retold_replies(parts: list[str]) -> list[str] | None:
    """Google's ADK retells another agent's steps in the user's voice. This gives what that agent said.

    A note has a part for each step. What a caller types is one part, so a caller cannot forge one.
    """
    if len(parts) < 2 or not all(part.startswith("[") for part in parts[1:]):
        return None
    return [said[1] or said[2] or "" for part in parts[1:] if (said := _SAID.fullmatch(part))]


def nested_history(note: str) -> list[object] | None:
    """The OpenAI Agents SDK can fold the history into one numbered list. This gives its messages back."""
    history, closed, _ = note.partition("<CONVERSATION HISTORY>\n")[2].rpartition("\n</CONVERSATION HISTORY>")
    if not closed:
        return None
    lines: list[list[str]] = []
    for line in history.split("\n"):
        if line.startswith(number := f"{len(lines) + 1}. "):
            lines.append([line.removeprefix(number)])
        elif lines:
            lines[-1].append(line)
    return [_numbered_entry("\n".join(entry)) for entry in lines]


def _numbered_entry(entry: str) -> object:
    if entry.startswith("{"):
        return parse(entry)
    speaker, _, words = entry.partition(": ")
    return {"role": speaker.partition(" ")[0], "content": words}
