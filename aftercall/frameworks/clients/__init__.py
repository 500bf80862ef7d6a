"""One module for each client library: where it puts ids, tags and messages."""

from aftercall.frameworks.clients import (
    genai,
    langfuse,
    langsmith,
    livekit,
    mlflow,
    openinference,
    openllmetry,
    pipecat,
    pydantic_ai,
    vercel,
)

# The first client that recognises a span reads it, and the first that is present names the call's framework.
# So whole agent frameworks come before the libraries that trace one model call, and the bare conventions come last.
CLIENTS = (
    livekit.CLIENT,
    pipecat.CLIENT,
    pydantic_ai.CLIENT,
    vercel.CLIENT,
    openinference.CLIENT,
    langfuse.CLIENT,
    langsmith.CLIENT,
    mlflow.CLIENT,
    openllmetry.CLIENT,
    genai.CLIENT,
)
