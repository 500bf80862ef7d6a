"""Writes a conversation as each provider would. A conversation is a list of steps."""

import json
from typing import NamedTuple


class Tool(NamedTuple):
    id: str
    name: str
    arguments: dict
    result: str


class Step(NamedTuple):
    """One message: the caller's, or the agent's with the tools that it called at once."""

    role: str
    text: str
    tools: tuple[Tool, ...] = ()


def _format(say, ask, answer):
    """From how a format writes plain words, words with calls, and the results of those calls."""

    def render(step, *, answered=True):
        if not step.tools:
            return [say(step.role, step.text)]
        return ask(step.text, step.tools) + (answer(step.tools) if answered else [])

    return render


def _in_parts(key, text, call, result, *, assistant="assistant", results_by="user"):
    return _format(
        lambda role, words: {"role": assistant if role == "assistant" else role, key: [text(words)]},
        lambda words, tools: [{"role": assistant, key: [*([text(words)] if words else []), *map(call, tools)]}],
        lambda tools: [{"role": results_by, key: [*map(result, tools)]}],
    )


def _in_items(say):
    def call(t):
        return {
            "type": "function_call",
            "id": "fc",
            "call_id": t.id,
            "name": t.name,
            "arguments": json.dumps(t.arguments),
        }

    return _format(
        lambda role, words: {"type": "message", "role": role, "content": [say(role, words)]},
        lambda words, tools: [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]},
            *([{"type": "message", "role": "assistant", "content": [say("assistant", words)]}] if words else []),
            *map(call, tools),
        ],
        lambda tools: [{"type": "function_call_output", "call_id": t.id, "output": t.result} for t in reversed(tools)],
    )


def _langchain(wrap):
    def calls(tools):
        return [{"name": t.name, "args": t.arguments, "id": t.id, "type": "tool_call"} for t in tools]

    return _format(
        lambda role, words: wrap("human" if role == "user" else "ai", {"content": words}),
        lambda words, tools: [wrap("ai", {"content": words, "tool_calls": calls(tools)})],
        lambda tools: [wrap("tool", {"content": t.result, "tool_call_id": t.id}) for t in tools],
    )


def _openai_call(t):
    return {"id": t.id, "type": "function", "function": {"name": t.name, "arguments": json.dumps(t.arguments)}}


def _constructor(kind, fields):
    name = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}[kind]
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": fields}


FORMATS = {
    "OpenAI chat": _format(
        lambda role, words: {"role": role, "content": words},
        lambda words, tools: [
            {"role": "assistant", "content": words or None, "tool_calls": [*map(_openai_call, tools)]}
        ],
        lambda tools: [{"role": "tool", "tool_call_id": t.id, "content": t.result} for t in reversed(tools)],
    ),
    "OpenAI Responses": _in_items(
        lambda role, w: {"type": "input_text" if role == "user" else "output_text", "text": w}
    ),
    "OpenAI Realtime": _in_items(
        lambda role, w: {"type": "input_audio" if role == "user" else "output_audio", "transcript": w}
    ),
    "LiveKit": _in_items(lambda _, words: words),
    "Anthropic": _in_parts(
        "content",
        lambda words: {"type": "text", "text": words},
        lambda t: {"type": "tool_use", "id": t.id, "name": t.name, "input": t.arguments},
        lambda t: {"type": "tool_result", "tool_use_id": t.id, "content": [{"type": "text", "text": t.result}]},
    ),
    "Gemini": _in_parts(
        "parts",
        lambda words: {"text": words},
        lambda t: {"functionCall": {"name": t.name, "args": t.arguments}},
        lambda t: {"functionResponse": {"name": t.name, "response": t.result}},
        assistant="model",
    ),
    "Bedrock": _in_parts(
        "content",
        lambda words: {"text": words},
        lambda t: {"toolUse": {"toolUseId": t.id, "name": t.name, "input": t.arguments}},
        lambda t: {"toolResult": {"toolUseId": t.id, "content": [{"text": t.result}]}},
    ),
    "GenAI": _in_parts(
        "parts",
        lambda words: {"type": "text", "content": words},
        lambda t: {"type": "tool_call", "id": t.id, "name": t.name, "arguments": t.arguments},
        lambda t: {"type": "tool_call_response", "id": t.id, "response": t.result},
        results_by="tool",
    ),
    "Vercel": _in_parts(
        "content",
        lambda words: {"type": "text", "text": words},
        lambda t: {"type": "tool-call", "toolCallId": t.id, "toolName": t.name, "input": t.arguments},
        lambda t: {"type": "tool-result", "toolCallId": t.id, "output": {"type": "text", "value": t.result}},
        results_by="tool",
    ),
    "Haystack": _in_parts(
        "content",
        lambda words: {"text": words},
        lambda t: {"tool_call": {"tool_name": t.name, "arguments": t.arguments, "id": t.id}},
        lambda t: {"tool_call_result": {"result": t.result, "origin": {"tool_name": t.name, "id": t.id}}},
        results_by="tool",
    ),
    "LangChain": _langchain(lambda kind, fields: {"type": kind, **fields}),
    "LangChain's stored form": _langchain(lambda kind, fields: {"type": kind, "data": fields}),
    "LangChain's constructors": _langchain(_constructor),
    "ShareGPT": _format(
        lambda role, words: {"from": "human" if role == "user" else "gpt", "value": words},
        lambda words, tools: [
            *([{"from": "gpt", "value": words}] if words else []),
            {"from": "function_call", "value": json.dumps([{"name": t.name, "arguments": t.arguments} for t in tools])},
        ],
        lambda tools: [{"from": "observation", "value": t.result} for t in tools],
    ),
}
