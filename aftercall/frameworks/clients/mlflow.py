"""MLflow Tracing, which encodes every attribute as JSON."""

from aftercall.frameworks.client import Client
from aftercall.frameworks.clients import genai
from aftercall.frameworks.formats import decode, read_exchange
from aftercall.frameworks.messages import Exchange, Message
from aftercall.frameworks.values import fields, parse, token_count
from aftercall.schema.calls.evidence import Span


def _read_span(span: Span) -> Exchange | Message | None:
    attributes = span.attributes
    inputs, outputs = attributes.get("mlflow.spanInputs"), attributes.get("mlflow.spanOutputs")
    match attributes["mlflow.spanType"].strip('"'):
        case "CHAT_MODEL" | "LLM":
            usage = fields(parse(attributes.get("mlflow.chat.tokenUsage")))
            tokens = token_count(usage.get("input_tokens")), token_count(usage.get("output_tokens"))
            return genai.measured(read_exchange(decode(inputs), decode(outputs)), span, None, *tokens)
        case "TOOL":
            return genai.tool_run(span, "", span.name, inputs, outputs)
    return None


CLIENT = Client(
    name="mlflow",
    wrote=lambda span: "mlflow.spanType" in span.attributes,
    read_span=_read_span,
    content_setting="Check that no span processor of MLflow's removes inputs or outputs.",
)
