"""The one reader of chat messages, for spans, logs, reports and files.

It reads the GenAI conventions and the formats of OpenAI (chat, Responses and Realtime), Anthropic, Gemini, Bedrock,
LangChain, LiveKit, Vercel and ShareGPT. They do not clash, so it goes by shape and need not be told which one it has.
"""

from aftercall.frameworks.formats.bodies import (
    decode,
    is_request,
    is_response,
    read_exchange,
    read_request,
    read_response,
)
from aftercall.frameworks.formats.chat import is_message, read_chat
from aftercall.frameworks.formats.flattened import unflatten
from aftercall.frameworks.formats.parts import read_text

__all__ = [
    "decode",
    "is_message",
    "is_request",
    "is_response",
    "read_chat",
    "read_exchange",
    "read_request",
    "read_response",
    "read_text",
    "unflatten",
]
