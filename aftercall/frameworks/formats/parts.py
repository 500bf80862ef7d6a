"""Reads the parts of one message: words, calls of tools and their results."""

import re
from collections.abc import Callable
from functools import lru_cache

from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import Message, tool_call, tool_result
from aftercall.frameworks.values import Fields, fields, first, parse, parse_exactly, parse_python, text, to_json

_PartReader = Callable[[Fields], str | Message | Gap]

_OPENS_AS_PARTS = re.compile(r"\[\{|\{'|\[?[A-Z]\w+\(\w+=")
LONGEST_NAME = 64  # of a type or a role, which are cached
_TYPE_KEYS = ("type", "block_type", "part_kind", "content_type")
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId")
_NAME_KEYS = ("name", "toolName", "tool_name")
_ARGUMENT_KEYS = ("arguments", "input", "args", "tool_kwargs")


def read_part(part: object) -> str | Message | Gap:
    """The part's words, which are empty for such as images and reasoning; or its tool; or why it cannot be read."""
    if not isinstance(part, dict):
        return text(part)
    name = part.get("type") or first(part, *_TYPE_KEYS)
    if name == "text" and isinstance(words := part.get("content") or part.get("text"), str) and "thought" not in part:
        return words
    if reader := _reader_for(name[:LONGEST_NAME]) if isinstance(name, str) else _reader_by_keys(part):
        return reader(part)
    return _read_wrapped(part) if name is None else Gap.UNREADABLE if first(part, "text", "content") else ""


def read_text(content: object) -> str:
    """The words in some content. Images, audio and the model's reasoning are left out."""
    if isinstance(content, str):
        return content
    if isinstance(content, dict):
        content = content.get("parts", content)
    parts = map(read_part, content if isinstance(content, list) else [content])
    return "\n".join([words for words in parts if words and isinstance(words, str)])


def read_call(part: Fields) -> Message:
    function = fields(part.get("function") or part.get("functionCall")) or part
    name = function.get("name") or first(function, *_NAME_KEYS)
    return tool_call(_call_id(part), text(name), function.get("arguments") or first(function, *_ARGUMENT_KEYS))


def read_result(holder: Fields, result: object) -> Message:
    """`holder` is the message or part that says which call this answers."""
    call = fields(holder.get("origin")) or holder
    failed = (
        (holder.get("is_error") or holder.get("isError") or holder.get("error")) is True
        or holder.get("status") == "error"
        or (isinstance(result, dict) and text(result.get("type")).startswith("error-"))
    )
    return tool_result(
        _call_id(call), text(call.get("name") or first(call, *_NAME_KEYS)), _spell_result(result), failed=failed
    )


def names_a_call(holder: Fields) -> bool:
    return any(holder.get(key) for key in _ID_KEYS)


def decode_parts(content: str) -> list[Fields] | None:
    """The parts that a client wrote out as JSON or with `str()`, where it could send only text. None for other text."""
    if not _OPENS_AS_PARTS.match(content):
        return None
    value = parse_exactly(content) or parse_python(content)
    parts = value if isinstance(value, list) else [value] if "type" in fields(value) else None
    return parts if parts and all(map(_is_part, parts)) else None


def is_tool_definition(content: object) -> bool:
    """Some tracers list the tools on offer among the messages."""
    offer = fields(parse(content) if isinstance(content, str) and content.startswith("{") else content)
    tool = fields(offer.get("function")) or offer
    return "name" in tool and ("parameters" in tool or "input_schema" in tool)


def _read_words(part: Fields) -> str | Gap:
    words = part.get("content") or part.get("text") or part.get("refusal")
    if words is None and part.keys() == {"type"}:
        return Gap.HIDDEN
    return "" if part.get("thought") else words if isinstance(words, str) else _nested_text(words)


def _read_audio(part: Fields) -> str | Gap:
    return text(part.get("transcript") or part.get("text")) or Gap.AUDIO


def _read_result_part(part: Fields) -> Message:
    return read_result(part, first(part, "response", "result", "output", "content"))


def _read_unspoken(part: Fields) -> str | Gap:
    is_audio_file = text(first(part, "modality", "mime_type", "mimeType", "mediaType")).startswith("audio")
    return Gap.AUDIO if is_audio_file else ""


# The first pattern that matches a part's type decides. Types are compared in lower case, without "_" and "-".
_READERS: dict[str, _PartReader] = {
    r"(tool|function)(call|execution)?(result|response|return|output)$|calloutput$": _read_result_part,
    r"(tool|function|mcp)(call|use)$|^function$": read_call,
    (
        r"reason|think|thought|summary|image|file|document|video|blob|uri|media|data|cache|citation|source|search"
        r"|guard|step|code|compaction|handoff|update|reference|approval|listtools|call$|chunk$"
    ): _read_unspoken,
    r"audio": _read_audio,
    r"text|refusal|^$": _read_words,
}


@lru_cache(maxsize=512)
def _reader_for(type_name: str) -> _PartReader | None:
    name = type_name.lower().replace("_", "").replace("-", "")
    return next((reader for pattern, reader in _READERS.items() if re.search(pattern, name)), None)


def _reader_by_keys(part: Fields) -> _PartReader | None:
    if part.get("text") is not None:
        return _read_words
    if "arguments" in part and "name" in part:
        return read_call
    if "content" in part:
        return _read_result_part if names_a_call(part) else _read_words
    return None


def _read_wrapped(part: Fields) -> str | Message | Gap:
    """Gemini, Bedrock and Haystack give a part no type, and wrap it in a key that names one."""
    for key, inner in part.items():
        if isinstance(inner, dict) and _reader_for(key[:LONGEST_NAME]):
            return read_part(inner | {"type": key})
    return ""


def _is_part(part: object) -> bool:
    if not isinstance(part, dict) or not part:
        return False
    if isinstance(name := part.get("type"), str):
        reader = _reader_for(name[:LONGEST_NAME])
        return reader is not None and (reader is not _read_words or "text" in part or "content" in part)
    return all(
        _reader_for(key[:LONGEST_NAME]) and (key == "text" or isinstance(value, dict)) for key, value in part.items()
    )


def _nested_text(words: object) -> str:
    return text(words.get("value") if isinstance(words, dict) else words)


def _call_id(part: Fields) -> str:
    for key in _ID_KEYS:
        if key in part and part[key] is not None:
            return text(part[key])
    return text(part.get("id"))


def _spell_result(result: object) -> str:
    if isinstance(result, str):
        return result
    if isinstance(result, dict) and result.keys() == {"type", "value"}:  # Vercel's envelope
        result = result["value"]
    if isinstance(result, list) and result:
        if all(map(_is_text_block, result)):
            return read_text(result)
        if len(result) == 1 and fields(result[0]).keys() == {"json"}:  # Bedrock's envelope
            result = result[0]["json"]
    return "" if result is None else result if isinstance(result, str) else to_json(result)


def _is_text_block(part: object) -> bool:
    if not isinstance(part, dict):
        return False
    if first(part, *_TYPE_KEYS) in ("text", "input_text"):
        return isinstance(first(part, "text", "content"), str)
    return part.keys() == {"text"}
