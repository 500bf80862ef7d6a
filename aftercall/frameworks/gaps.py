"""The ways in which a call's words are known to be missing, and what to tell its owner. Such a call is not judged."""

import re
from enum import Enum

_SEND_A_REPORT = "Trace the model's client with a supported instrumentation, or send a session report."


class Gap(Enum):
    """Each value says what is missing, and what to change. `{setting}` is how the client turns content on."""

    NO_CONTENT = "The agent sent no message content. {setting}"
    NO_MODEL_CALL = f"The spans show an agent's steps, but none of its model calls. {_SEND_A_REPORT}"
    NO_REQUEST = "A model call came without its input, so some of the caller's words are missing. {setting}"
    NO_REPLY = "A model call came without its output, so a reply is missing. {setting}"
    HIDDEN = "A placeholder stands in for some of the words. {setting}"
    CUT = (
        "An attribute that holds messages was cut short, so some words are missing. Raise or unset "
        "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT and any such limit in the tracer."
    )
    FULL = (
        "A model call had more attributes than a span may hold, so some messages are missing. "
        "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT to 10000."
    )
    AUDIO = (
        "The caller spoke, but no transcript of it was sent. Turn on the model's input audio transcription, "
        "or add speech-to-text."
    )
    UNTRACED_CALLER = (
        "The model answered a caller whose words were never traced. With Gemini Live, "
        "mark each TranscriptionFrame as finalized, as the manual's recipe for Pipecat does."
    )
    UNREADABLE = f"Some messages are in a format that aftercall cannot read. {_SEND_A_REPORT}"
    NO_TOOL_CALL = f"A tool's result came without the call that it answers. {_SEND_A_REPORT}"
    TOOL_DETAILS = (
        "A tool's arguments or result were left out or cut short. Trace each tool in an execute_tool span "
        "of its own, with gen_ai.tool.call.arguments and gen_ai.tool.call.result."
    )
    RAW = f"A turn holds a message's raw data in place of its words. {_SEND_A_REPORT}"

    def hint(self, setting: str = "") -> str:
        return self.value.format(setting=setting or "Turn on content capture in the agent's tracing.")


_RAW = re.compile(
    r"""\s*(?:
        "? [\[{] .{0,2000}? (?:
            ["']role\\?["']\s*:\s*(?:\\?["'](?:user|assistant|system|tool|model)\\?["']|<)
          | ["']type\\?["']\s*:\s*\\?["']
            (?:(?:input_|output_)?text|tool_(?:use|call|result)|function_call|human|ai)\\?["']
          | ["'](?:tool_calls|toolUse|toolResult|functionCall|finish_reason)\\?["']\s*:
        )
      | \[? (?:[A-Z]\w*(?:Message|Block|Content|Part|Completion|Response|Call|Item)\(\w+=
            | content=["'].*additional_kwargs=)
      | Thought:.{0,2000}?\n(?:Action|Final\ Answer|Answer):
      | \[object\ Object\] | <[\w.]+\ object\ at\ 0x
    )""",
    re.VERBOSE | re.DOTALL,
)


def is_raw(words: str) -> bool:
    """Whether text is a message written out as data, or an agent's scratchpad. An application's own JSON is not."""
    return _RAW.match(words) is not None
