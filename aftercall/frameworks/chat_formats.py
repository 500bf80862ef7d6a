"""Reads chat messages as the GenAI conventions, OpenAI, Anthropic, Gemini, Bedrock, LiveKit and Vercel write them.

Clients pass on whichever format their model provider uses, and the formats do not clash, so one reader takes them all.
"""

from aftercall.frameworks.messages import Message, Transcript, pair_results, tool_call, tool_result
from aftercall.frameworks.values import Fields, fields, first, items, parse, parse_exactly, text, to_json
from aftercall.schema.conversation import Role

SPEAKERS = {
    "user": Role.USER,
    "human": Role.USER,
    "assistant": Role.ASSISTANT,
    "ai": Role.ASSISTANT,
    "model": Role.ASSISTANT,
}
_INSTRUCTORS = ("system", "developer")
_TOOLS = ("tool", "function")

_TEXT_TYPES = ("", "text", "input_text", "output_text", "refusal")
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULT_TYPES = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
# Gemini and Bedrock give a part no type, and wrap it in one of these keys instead.
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")


def read_chat(chat: object, default_role: str = "user") -> Transcript:
    """Reads a list of messages, one message, or bare text. The first system message is the prompt."""
    prompt = ""
    messages: list[Message] = []
    for entry in chat if isinstance(chat, list) else [chat]:
        message = entry if isinstance(entry, dict) else {"content": entry}
        role = text(message.get("role") or (message.get("type") if "content" in message else "")).lower()
        if role in _INSTRUCTORS:
            prompt = prompt or read_text(_content(message))
        else:
            messages += read_message(message, role or default_role)
    return Transcript(prompt, pair_results(messages))


def read_request(request: object) -> Transcript:
    """Reads the body of a request to a model, or only its messages."""
    if not isinstance(request, dict) or "role" in request:
        return read_chat(request)
    prompt, messages = read_chat(first(request, "messages", "input", "contents", "prompt"))
    return Transcript(read_text(first(request, "system", "instructions", "system_instruction")) or prompt, messages)


def read_response(response: object) -> list[Message]:
    """Reads the body of a model's response, or only its message. Of several choices, the first counts."""
    body = fields(response)
    if choices := items(first(body, "choices", "candidates")):
        response = first(fields(choices[0]), "message", "content", "text")
    elif isinstance(body.get("output"), list):
        response = body["output"]
    return list(read_chat(response, "assistant").messages)


def read_message(message: Fields, role: str) -> list[Message]:
    """Results come first and calls last, because clients order the parts of one message in several ways."""
    if "role" not in message and (tool := _tool_part(message)):
        return [tool]
    content = _content(message)
    tools = [tool for part in content if (tool := _tool_part(part))] if isinstance(content, list) else []
    if role in _TOOLS:
        return tools or [_result(message)]
    if calls := message.get("tool_calls"):
        tools += [_call(fields(parse(call) if isinstance(call, str) else call)) for call in items(calls)]
    elif call := fields(message.get("function_call")):
        tools.append(_call(call))
    words = read_text(content) or text(message.get("refusal"))
    said = [Message(SPEAKERS[role], words)] if role in SPEAKERS and words.strip() else []
    if not tools:
        return said
    return said + tools if tools[0].called else tools + said


def read_text(content: object) -> str:
    """The text in some content. Images, audio and the model's reasoning are left out."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else _text_part(content)
    if len(content) == 1:
        return content[0] if isinstance(content[0], str) else _text_part(content[0])
    return "\n".join([words for part in content if (words := _text_part(part))])


def read_result(result: object) -> str:
    """Some clients send a result as it is and others as JSON, so both are brought to one spelling."""
    if isinstance(result, str):
        value = parse_exactly(result) if result[:1] in ('"', "{", "[") else None
        return result if value is None else value if isinstance(value, str) else to_json(value)
    if result and isinstance(result, list) and all(_is_text_block(part) for part in result):
        return read_text(result)
    if isinstance(result, dict) and result.keys() == {"type", "value"}:  # Vercel's envelope
        result = result["value"]
    return "" if result is None else result if isinstance(result, str) else to_json(result)


def _content(message: Fields) -> object:
    return message.get("parts") or message.get("content")


def _is_text_block(part: object) -> bool:
    return isinstance(part, dict) and "text" in part and part.keys() <= {"type", "text"}


def _text_part(part: object) -> str:
    if not isinstance(part, dict):
        return text(part)
    if part.get("type", "") not in _TEXT_TYPES or part.get("thought"):
        return ""
    return text(part.get("content") or part.get("text") or part.get("refusal"))


def _tool_part(part: object) -> Message | None:
    if not isinstance(part, dict):
        return None
    if (kind := part.get("type")) is not None:
        return _call(part) if kind in _CALL_TYPES else _result(part) if kind in _RESULT_TYPES else None
    if call := fields(first(part, *_CALL_KEYS)):
        return _call(call)
    return _result(result) if (result := fields(first(part, *_RESULT_KEYS))) else None


def _call_id(part: Fields) -> str:
    return text(first(part, "call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id"))


def _call(part: Fields) -> Message:
    function = fields(part.get("function")) or part
    name = text(first(function, "name", "toolName"))
    return tool_call(_call_id(part), name, first(function, "arguments", "input", "args"))


def _result(part: Fields) -> Message:
    result = first(part, "response", "result", "output", "content")
    failed = part.get("is_error") is True or text(fields(result).get("type")).startswith("error-")
    return tool_result(_call_id(part), text(first(part, "name", "toolName")), read_result(result), failed=failed)
