"""An invented call as OTLP spans, in the GenAI conventions: a span for each turn, and its steps inside."""

import hashlib
from collections.abc import Iterable
from typing import Any

from aftercall.demo.calls import Call, seconds_to_say, tokens
from aftercall.schema.calls.conversation import Role, Turn

_AGENT_MODEL = "invented-model"
_ERROR = 2
_MODEL_SECONDS = 0.35

Json = dict[str, Any]


def export_request(calls: Iterable[Call]) -> Json:
    """In OTLP's JSON encoding."""
    return {
        "resourceSpans": [
            {
                "resource": {
                    "attributes": _attributes({"service.name": call.agent.id, "session.id": call.conversation.id})
                },
                "scopeSpans": [{"scope": {"name": "aftercall.demo"}, "spans": _Trace(call).spans}],
            }
            for call in calls
        ]
    }


class _Trace:
    """Times are in seconds from the start of the call."""

    def __init__(self, call: Call) -> None:
        self.spans: list[Json] = []
        self._call = call.conversation
        self._voice = call.agent.voice
        self._id = hashlib.sha256(self._call.id.encode()).hexdigest()[:32]
        self._heard = [self._call.system_prompt]
        root = self._span("conversation", "", 0, (self._call.ended_at - self._call.started_at).total_seconds())
        clock = 0.0
        tools: list[Turn] = []
        for turn in self._call.turns:
            if turn.role is Role.TOOL:
                tools.append(turn)
                continue
            end = clock + (turn.latency_ms or 0) / 1000 + seconds_to_say(turn)
            if turn.role is Role.USER:
                self._listen(turn, root, clock, end)
            else:
                self._reply(turn, tools, root, clock, end)
            clock, tools = end, []

    def _listen(self, turn: Turn, root: str, start: float, end: float) -> None:
        parent = self._span("user turn", root, start, end)
        if self._voice:
            self._span("speech to text", parent, start + 0.2, end, {"transcript": turn.text})
        self._heard.append(turn.text)

    def _reply(self, turn: Turn, tools: list[Turn], root: str, start: float, end: float) -> None:
        parent = self._span("agent turn", root, start, end)
        speaks_at = start + (turn.latency_ms or 0) / 1000
        thinking = min(_MODEL_SECONDS, (speaks_at - start) / (2 * len(tools) + 1))
        for tool in tools:
            finished = start + thinking + (speaks_at - start - thinking * (len(tools) + 1)) / len(tools)
            self._think(tool.tool_arguments, parent, start, start + thinking)
            self._run(tool, parent, start + thinking, finished)
            tools, start = tools[1:], finished
        self._think(turn.text, parent, start, speaks_at if self._voice else end)
        self._heard.append(turn.text)
        if self._voice:
            self._span("text to speech", parent, speaks_at, end, {"characters": len(turn.text)})

    def _think(self, output: str, parent: str, start: float, end: float) -> None:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": _AGENT_MODEL,
            "gen_ai.usage.input_tokens": tokens(*self._heard),
            "gen_ai.usage.output_tokens": tokens(output),
        }
        self._span(f"chat {_AGENT_MODEL}", parent, start, end, attributes)

    def _run(self, tool: Turn, parent: str, start: float, end: float) -> None:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool.tool_name,
            "gen_ai.tool.call.arguments": tool.tool_arguments,
            "gen_ai.tool.call.result": tool.text,
        }
        self._span(f"execute_tool {tool.tool_name}", parent, start, end, attributes)
        if tool.tool_failed:
            self.spans[-1]["status"] = {"code": _ERROR, "message": tool.text}
        self._heard.append(tool.text)

    def _span(self, name: str, parent: str, start: float, end: float, attributes: Json | None = None) -> str:
        id = f"{len(self.spans) + 1:016x}"
        origin_ns = round(self._call.started_at.timestamp() * 1000) * 10**6
        self.spans.append(
            {
                "traceId": self._id,
                "spanId": id,
                "parentSpanId": parent,
                "name": name,
                "startTimeUnixNano": str(origin_ns + round(start * 1e9)),
                "endTimeUnixNano": str(origin_ns + round(end * 1e9)),
                "attributes": _attributes(attributes or {}),
            }
        )
        return id


def _attributes(values: Json) -> list[Json]:
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in values.items()
    ]
