"""Reads a list of messages: who said what, and which tools were called."""

from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from aftercall.frameworks.formats import notes
from aftercall.frameworks.formats.parts import (
    LONGEST_NAME,
    decode_parts,
    is_tool_definition,
    names_a_call,
    read_call,
    read_part,
    read_result,
    read_text,
)
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.identity import SCRUBBED
from aftercall.frameworks.messages import ASSISTANT, TOOL, USER, Message, Transcript, pair_results, tool_result
from aftercall.frameworks.metrics.timing import livekit_timing, reported_timing
from aftercall.frameworks.values import Fields, fields, first, items, latency_ms, number, parse_exactly, text
from aftercall.schema.calls.conversation import Role
from aftercall.schema.calls.report import MAX_LATENCY_MS


class _Other(Enum):
    """Roles that make no turn of their own."""

    SYSTEM = auto()
    TOOL_CALL = auto()


_ROLES: dict[str, Role | _Other] = {
    **dict.fromkeys(("user", "human", "customer", "caller"), USER),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "bot", "chatbot", "agent"), ASSISTANT),
    **dict.fromkeys(("tool", "function", "observation", "toolresponse", "functionexecutionresult"), TOOL),
    **dict.fromkeys(("system", "developer"), _Other.SYSTEM),
    **dict.fromkeys(("functioncall", "toolcall"), _Other.TOOL_CALL),
}
_SPEAKERS = {"user": USER, "assistant": ASSISTANT}
_ROLE_KEYS = ("role", "from", "speaker", "author", "sender")
_CONTENT_KEYS = ("parts", "content", "contents", "blocks", "text", "value", "message", "transcript")
_FALLBACK_KEYS = frozenset(_CONTENT_KEYS[2:])
_OTHER_KEYS = frozenset(("tool_calls", "toolCalls", "function_call", "refusal", "audio", "additional_kwargs"))
_READ_KEYS = frozenset((*_CONTENT_KEYS, *_OTHER_KEYS))
_MESSAGE_KEYS = _READ_KEYS - {"function_call"}  # which is also how Gemini wraps a part
_SPEECH_KEYS = frozenset((*_ROLE_KEYS, "content", "data", "lc"))  # Without these, no role can be found.
_LABEL_KEYS = frozenset((*_ROLE_KEYS, "type", "id", "name", "status", "finish_reason", "timestamp", "created_at"))
_PLAIN_RESULT = frozenset(("role", "tool_call_id", "content"))
_CUT_MARK = "<truncated due to size exceeding limit>"
_HIDDEN_MARKS = frozenset(("__REDACTED__", "<elided>", "redacted-by-litellm"))


def read_chat(chat: object, default_role: str = "user") -> Transcript:
    """Reads a list of messages, one message, or bare text. The first system message is the prompt.

    Words and results are kept to the letter. Whatever cannot be read is skipped, and `gap` says so.
    """
    reader = _Reader(_role(default_role))
    reader.add_all(chat if isinstance(chat, list) else [] if chat is None else [chat])
    return Transcript(reader.prompt, reader.finish(), reader.gap)


def is_message(value: object) -> bool:
    """Whether it says whose it is, or is a tool's call or result."""
    message = _unwrap(value)
    return bool(_role_of(message)) or ("type" in message and isinstance(read_part(message), Message))


class _Reader:
    def __init__(self, default_role: Role | _Other | None) -> None:
        self.prompt = ""
        self.gap: Gap | None = None
        self._default_role = default_role
        self._messages: list[Message] = []
        self._has_tools = False
        self._unanswered = 0
        self._retold = 0  # how many of the first messages came out of a hand-off's note

    def finish(self) -> list[Message]:
        if not self._has_tools:
            return self._messages
        if self._retold:
            retold, rest = self._messages[: self._retold], self._messages[self._retold :]
            repeated = {(message.call_id, message.called) for message in rest if message.call_id}
            return pair_results([m for m in retold if (m.call_id, m.called) not in repeated] + rest)
        return pair_results(self._messages)

    def add_all(self, entries: list[object]) -> None:
        """Most of every history is a role with plain words, so those take a short way."""
        for entry in entries:
            if not isinstance(entry, dict):
                self._add(entry)
            elif not isinstance(name := entry.get("role"), str):
                if not (_SPEECH_KEYS.isdisjoint(entry) and self._add_item(entry)):
                    self._add(entry)
            elif name in _SPEAKERS and _OTHER_KEYS.isdisjoint(entry) and (words := _plain_words(entry)):
                role = _SPEAKERS[name]
                self._messages.append(Message(role, words) if len(entry) == 2 else _said(role, words, entry))
                self._unanswered = 0
            elif name == "system" and (words := _plain_words(entry)):
                self.prompt = self.prompt or words
            elif name == "tool" and _is_plain_result(entry):
                self._add_tool(tool_result(text(entry["tool_call_id"]), "", entry["content"]))
            else:
                self._add(entry)

    def _add(self, entry: object) -> None:
        message = _unwrap(entry)
        role = _role_of(message)
        if role is None and not self._add_item(message):
            role = self._guess_role(message)
        if role is _Other.SYSTEM:
            content = _content(message)
            self.prompt = self.prompt or read_text((isinstance(content, str) and decode_parts(content)) or content)
        elif role is _Other.TOOL_CALL:
            content = _content(message)
            self._add_calls(parse_exactly(content) if isinstance(content, str) else content)
        elif role is TOOL:
            self._add_results(message)
        elif role:
            self._add_speech(message, role)

    def _add_item(self, item: Fields) -> bool:
        """The Responses API, Realtime and LiveKit list calls, results and the like beside the messages."""
        if item.get("type", "message") == "message" and not item.keys().isdisjoint(_MESSAGE_KEYS):
            return False
        found = read_part(item)
        if isinstance(found, Message):
            self._add_tool(found)
        elif found != "" or "type" not in item:
            return False
        elif not self.prompt and "instructions" in item:
            self.prompt = read_text(item["instructions"])
        return True

    def _guess_role(self, message: Fields) -> Role | _Other | None:
        if not any(message.values()):
            return None
        result_is_due = self._unanswered and self._default_role is not ASSISTANT
        if names_a_call(message) or (result_is_due and message.get("type") != "message"):
            return TOOL
        if self._default_role and not first(message, *_ROLE_KEYS):
            return self._default_role
        self.gap = Gap.UNREADABLE
        return None

    def _add_results(self, message: Fields) -> None:
        content = _content(message)
        content = first(message, "output", "result", "response") if content is None else content
        parts = decode_parts(content) if isinstance(content, str) else items(content)
        if tools := [tool for tool in map(read_part, parts or ()) if isinstance(tool, Message) and tool.answered]:
            for tool in tools:
                self._add_tool(tool)
        elif names_a_call(message) or message.get("name") or not is_tool_definition(content):
            self._add_tool(read_result(fields(message.get("additional_kwargs")) | message, content))

    def _add_speech(self, message: Fields, role: Role) -> None:
        """Results come first and calls last, because clients order the parts of one message in several ways."""
        content = _content(message)
        words, tools, gap = self._read_content(content, role) if content else ([], [], None)
        if not words:
            # AutoGen calls the words before a tool's call a thought.
            spoken = message.get("refusal") or message.get("thought") or fields(message.get("audio")).get("transcript")
            words = [text(spoken)]
        for tool in tools:
            if not tool.called:
                self._add_tool(tool)
        said = bool(words[0]) and self._add_words(words, message, role)
        calls = tools and [tool for tool in tools if tool.called]
        for call in calls:
            self._add_tool(call)
        listed = _listed_calls(message)
        if listed:
            self._add_calls(listed, besides=calls)
        if not (said or tools or listed):
            self._note_silence(message, role, gap)

    def _read_content(self, content: object, role: Role) -> tuple[list[str], list[Message], Gap | None]:
        words: list[str] = []
        tools: list[Message] = []
        gap = None
        for part in content if isinstance(content, list) else [content]:
            found = read_part(part)
            inner = self._decoded(found, role) if isinstance(found, str) else None
            for each in inner or [found]:
                if isinstance(each, Message):
                    tools.append(each)
                elif isinstance(each, Gap):
                    gap = each
                elif each:
                    words.append(each)
        return words, tools, gap

    def _decoded(self, content: str, role: Role) -> list[str | Message | Gap] | None:
        """What a caller types must not pass for a tool. In the user's voice, only awaited results do."""
        if not (encoded := decode_parts(content)):
            return None
        parts = [read_part(part) for part in encoded]
        forged = (isinstance(part, Message) and (part.called or not self._unanswered) for part in parts)
        return None if role is USER and any(forged) else parts

    def _add_words(self, parts: list[str], message: Fields, role: Role) -> bool:
        if parts[0].startswith(notes.NOTE_OPENING) and self._add_note(parts, role):
            return True
        words = parts[0] if len(parts) == 1 else _join(parts)
        if words in _HIDDEN_MARKS or words == _CUT_MARK or words.startswith(SCRUBBED):
            self._note(Gap.CUT if words == _CUT_MARK else Gap.HIDDEN)
            return True
        if role is ASSISTANT and "<" in words:
            words = notes.without_reasoning(words)
        if not words.strip():
            return False
        self._messages.append(_said(role, words, message))
        if role is USER:
            self._unanswered = 0
        return True

    def _add_note(self, parts: list[str], role: Role) -> bool:
        if role is USER:
            replies = notes.retold_replies(parts)
            self._messages += [Message(ASSISTANT, reply) for reply in replies or () if reply.strip()]
            return replies is not None
        if self._retold or (history := notes.nested_history("\n".join(parts))) is None:
            return False
        self._retold = 1  # a note inside a note stays text
        self.add_all(history)
        self._retold = len(self._messages)
        return True

    def _note_silence(self, message: Fields, role: Role, gap: Gap | None) -> None:
        """A message may well be empty. One whose words are somewhere unknown, or only in its audio, is a gap."""
        if gap and (gap is not Gap.AUDIO or role is USER):
            self._note(gap)
        elif message.keys().isdisjoint(_READ_KEYS):
            unknown = (value for key, value in message.items() if key not in _LABEL_KEYS)
            if any(value and isinstance(value, str | list | dict) for value in unknown):
                self.gap = Gap.UNREADABLE

    def _note(self, gap: Gap) -> None:
        """A message that cannot be read outranks other gaps, since a report is refused for it."""
        self.gap = gap if gap is Gap.UNREADABLE else self.gap or gap

    def _add_calls(self, listed: object, besides: list[Message] | None = None) -> None:
        """Some tracers give a call twice: as a part of its message, and in the message's list."""
        known = {call.call_id or call.tool_name for call in besides} if besides else ()
        for entry in listed if isinstance(listed, list) else [listed]:
            call = read_call(fields(parse_exactly(entry) if isinstance(entry, str) else entry))
            if not (call.tool_name or call.call_id):
                self.gap = Gap.UNREADABLE
            elif call.call_id not in known and call.tool_name not in known:
                self._add_tool(call)

    def _add_tool(self, tool: Message) -> None:
        self._messages.append(tool)
        self._has_tools = True
        if tool.called:
            self._unanswered += 1
        elif self._unanswered:
            self._unanswered -= 1


def _join(parts: list[str]) -> str:
    """Parts that bring their own spaces are chunks of a stream. Any others are paragraphs."""
    are_chunks = any(before.endswith(" ") or after.startswith(" ") for before, after in pairwise(parts))
    return ("" if are_chunks else "\n").join(parts)


def _plain_words(message: Fields) -> str:
    """The words of a message that has one part, if they need no closer look."""
    words = message.get("content")
    if isinstance(parts := message.get("parts", words), list) and len(parts) == 1:
        words = parts[0]
        if isinstance(words, dict) and len(words) == 2 and words.get("type") == "text":
            words = words.get("content") or words.get("text")
    if not (isinstance(words, str) and words and words[0].isalnum()) or words[-1] == ")":
        return ""
    return "" if "<" in words or words in _HIDDEN_MARKS else words


def _is_plain_result(message: Fields) -> bool:
    if message.keys() != _PLAIN_RESULT or not message["tool_call_id"]:
        return False
    return isinstance(result := message["content"], str) and not decode_parts(result)


def _unwrap(entry: object) -> Fields:
    """LangChain has three more ways to write a message: two envelopes, and a pair of role and content."""
    if not isinstance(entry, dict):
        is_pair = (
            isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str) and _role(entry[0][:LONGEST_NAME])
        )
        return dict(zip(("role", "content"), items(entry), strict=True)) if is_pair else {"content": entry}
    if "role" in entry:
        return entry
    if "lc" in entry and (inner := fields(entry.get("kwargs"))):
        return {"type": next(reversed(items(entry.get("id"))), "")} | inner
    if (inner := fields(entry.get("data"))) and "content" in inner:
        return {"type": entry.get("type")} | inner
    return entry


def _role_of(message: Fields) -> Role | _Other | None:
    if (name := message.get("role") or first(message, *_ROLE_KEYS)) is not None:
        return _role(name[:LONGEST_NAME]) if isinstance(name, str) else None
    role = _role(name[:LONGEST_NAME]) if "content" in message and isinstance(name := message.get("type"), str) else None
    return None if role is _Other.TOOL_CALL else role


@lru_cache(maxsize=256)
def _role(name: str) -> Role | _Other | None:
    """Takes such spellings as "USER", "MessageRole.USER" and "HumanMessage"."""
    plain = name.strip().rpartition(".")[2].lower().replace("_", "").replace("-", "")
    if plain.startswith("assistant"):  # OpenAI's client joins the chunks of a stream, and some repeat the role
        return ASSISTANT
    return _ROLES.get(plain.removesuffix("chunk").removesuffix("message"))


def _content(message: Fields) -> object:
    content = message.get("parts") or message.get("content")
    if content:
        return fields(content).get("parts", content) if message.get("role") != "tool" else content
    return content if _FALLBACK_KEYS.isdisjoint(message) else first(message, *_CONTENT_KEYS[1:])


def _listed_calls(message: Fields) -> list[object]:
    if _OTHER_KEYS.isdisjoint(message):
        return []
    for holder in (message, fields(message.get("additional_kwargs"))):
        if calls := holder.get("tool_calls") or holder.get("toolCalls") or holder.get("function_call"):
            calls = parse_exactly(calls) if isinstance(calls, str) else calls
            return calls if isinstance(calls, list) else [calls]
    return []


def _said(role: Role, words: str, message: Fields) -> Message:
    wait_ms = timing = None
    if (metrics := message.get("metrics")) and isinstance(metrics, dict):  # LiveKit's, in seconds
        timing = livekit_timing(metrics)
        if role is ASSISTANT:
            wait_ms = latency_ms(first(metrics, "e2e_latency", "llm_node_ttft"))
    elif "latency_ms" in message or "start_ms" in message or "stages_ms" in message:
        wait_ms, timing = number(message.get("latency_ms"), MAX_LATENCY_MS), reported_timing(message)
    return Message(role, words, interrupted=message.get("interrupted") is True, latency_ms=wait_ms, timing=timing)
