"""Spans that follow no known convention, such as Haystack's. They are read only when no other span has any words.

A model call is known by its shape: an input that holds messages, and an output that holds nothing but a reply.
"""

from aftercall.frameworks.client import Client
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import is_request, is_response, read_exchange
from aftercall.frameworks.gaps import Gap
from aftercall.frameworks.messages import USER, Exchange, Message
from aftercall.schema.calls.evidence import Span


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    if name := next((value for key, value in attributes.items() if key.endswith("tool.name")), None):
        arguments, result = (
            next((value for key, value in attributes.items() if key.endswith(side)), None)
            for side in (".input", ".output")
        )
        return genai.tool_run(span, "", name, arguments, result)
    request, response = genai.find_request(attributes), genai.find_response(attributes)
    if not ((request is Gap.CUT or is_request(request)) and (response is Gap.CUT or is_response(response))):
        return None
    exchange = read_exchange(request, response)
    if any(message.role is USER or message.answered for message in exchange.outputs):
        return None  # an agent's or a chain's span, which returns the whole history
    return genai.measured(exchange, span, None, None, None)


CLIENT = Client(name="otlp", wrote=lambda _: True, read_span=_read_span)
