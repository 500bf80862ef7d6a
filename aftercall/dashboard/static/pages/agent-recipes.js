/** The recipes of docs/recipes.md. A test checks that the two agree. */
export const commonStart = (origin) => `import uuid

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter("${origin}/v1/traces")))
trace.set_tracer_provider(provider)

TAGS = ["agent_id:support", "prompt_version:v1", "goal:refund:The refund is issued"]
PROMPT = "You handle refunds."
CALLER_SAYS = ["I was charged twice.", "It is order 17."]
call_id = str(uuid.uuid4())


def refund(order: str) -> str:
    """Refunds an order."""
    return "refunded"`;

export const AGENT_RECIPES = [
  {
    name: "OpenAI Agents SDK",
    note: "This takes the place of the SDK's own export to OpenAI.",
    install: `pip install opentelemetry-exporter-otlp-proto-http openai-agents openinference-instrumentation-openai-agents`,
    program: `from agents import Agent, Runner, SQLiteSession, function_tool
from openinference.instrumentation import using_attributes
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)

agent = Agent(name="support", instructions=PROMPT, tools=[function_tool(refund)])
history = SQLiteSession(call_id)
for text in CALLER_SAYS:
    with using_attributes(session_id=call_id, tags=TAGS):
        Runner.run_sync(agent, text, session=history)`,
  },
  {
    name: "LangGraph",
    note: "A graph of your own is traced in the same way.",
    install: `pip install opentelemetry-exporter-otlp-proto-http langchain langchain-openai openinference-instrumentation-langchain`,
    program: `from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from openinference.instrumentation import using_attributes
from openinference.instrumentation.langchain import LangChainInstrumentor

LangChainInstrumentor().instrument(tracer_provider=provider)

agent = create_agent("openai:gpt-4.1-mini", [refund], system_prompt=PROMPT, checkpointer=InMemorySaver())
for text in CALLER_SAYS:
    with using_attributes(session_id=call_id, tags=TAGS):
        agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": call_id}})`,
  },
  {
    name: "Google ADK",
    note: "Keep the minimum version, or an installer may pick a far older one.",
    install: `pip install opentelemetry-exporter-otlp-proto-http "google-adk>=2.17"
export OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental
export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only`,
    program: `import asyncio

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.genai import types

runner = InMemoryRunner(Agent(name="support", model="gemini-2.5-flash", instruction=PROMPT, tools=[refund]))
tracer = provider.get_tracer("support")


async def talk():
    await runner.session_service.create_session(app_name=runner.app_name, user_id="caller", session_id=call_id)
    for text in CALLER_SAYS:
        message = types.Content(role="user", parts=[types.Part(text=text)])
        with tracer.start_as_current_span("turn", attributes={"session.id": call_id, "session.tags": TAGS}):
            async for event in runner.run_async(user_id="caller", session_id=call_id, new_message=message):
                print(event.content)


asyncio.run(talk())`,
  },
  {
    name: "Strands",
    note: "Keep the minimum version, or an installer may pick a far older one.",
    install: `pip install opentelemetry-exporter-otlp-proto-http "strands-agents[openai]>=1.72"
export OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental`,
    program: `from strands import Agent, tool
from strands.models.openai import OpenAIModel

agent = Agent(
    model=OpenAIModel(model_id="gpt-4.1-mini"),
    system_prompt=PROMPT,
    tools=[tool(refund)],
    trace_attributes={"session.id": call_id, "session.tags": TAGS},
)
for text in CALLER_SAYS:
    agent(text)`,
  },
  {
    name: "Anthropic SDK",
    note: "Use one call_id for every turn of a conversation.",
    install: `pip install opentelemetry-exporter-otlp-proto-http anthropic openinference-instrumentation-anthropic`,
    program: `from anthropic import Anthropic
from openinference.instrumentation import using_attributes
from openinference.instrumentation.anthropic import AnthropicInstrumentor

AnthropicInstrumentor().instrument(tracer_provider=provider)

client, messages = Anthropic(), []
tools = [{"name": "refund", "input_schema": {"type": "object", "properties": {"order": {"type": "string"}}}}]
for content in CALLER_SAYS:
    while content:
        messages.append({"role": "user", "content": content})
        with using_attributes(session_id=call_id, tags=TAGS):
            reply = client.messages.create(
                model="claude-haiku-4-5", max_tokens=500, system=PROMPT, tools=tools, messages=messages
            )
        messages.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        content = [{"type": "tool_result", "tool_use_id": c.id, "content": refund(**c.input)} for c in calls]`,
  },
  {
    name: "LiteLLM",
    note: "Without the variable, each model call replaces the last on your own span.",
    install: `pip install opentelemetry-exporter-otlp-proto-http litellm
export USE_OTEL_LITELLM_REQUEST_SPAN=true`,
    program: `import json

import litellm

litellm.callbacks = ["otel"]
tracer = provider.get_tracer("support")

messages = [{"role": "system", "content": PROMPT}]
schema = {"type": "object", "properties": {"order": {"type": "string"}}}
tools = [{"type": "function", "function": {"name": "refund", "parameters": schema}}]
for text in CALLER_SAYS:
    added = [{"role": "user", "content": text}]
    with tracer.start_as_current_span("turn", attributes={"session.id": call_id, "session.tags": TAGS}):
        while added:
            reply = litellm.completion("openai/gpt-4.1-mini", messages + added, tools=tools).choices[0].message
            messages += [*added, reply.model_dump()]
            added = [
                {"role": "tool", "tool_call_id": call.id, "content": refund(**json.loads(call.function.arguments))}
                for call in reply.tool_calls or []
            ]`,
  },
  {
    name: "Pipecat realtime",
    note: "Run the worker with your own transport. Keep the transcription and the tool's span, or their words are never sent.",
    endsItself: true,
    install: `pip install opentelemetry-exporter-otlp-proto-http "pipecat-ai[openai,tracing]>=1.15"`,
    program: `import json
import os

from pipecat.adapters.schemas.function_schema import FunctionSchema
from pipecat.adapters.schemas.tools_schema import ToolsSchema
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.services.openai.realtime import events
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService


async def run_refund(call):
    attributes = {
        "session.id": call_id,
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.function_name,
        "gen_ai.tool.call.id": call.tool_call_id,
        "gen_ai.tool.call.arguments": json.dumps(call.arguments),
    }
    with provider.get_tracer("support").start_as_current_span("execute_tool", attributes=attributes) as span:
        result = refund(**call.arguments)
        span.set_attribute("gen_ai.tool.call.result", result)
    await call.result_callback(result)


def make_worker(transport):
    audio = events.AudioConfiguration(input=events.AudioInput(transcription=events.InputAudioTranscription()))
    settings = OpenAIRealtimeLLMService.Settings(
        system_instruction=PROMPT, session_properties=events.SessionProperties(audio=audio)
    )
    model = OpenAIRealtimeLLMService(api_key=os.environ["OPENAI_API_KEY"], settings=settings)

    model.register_function("refund", run_refund)
    tool = FunctionSchema("refund", "Refunds an order.", {"order": {"type": "string"}}, ["order"])
    context = LLMContextAggregatorPair(LLMContext(tools=ToolsSchema([tool])))
    return PipelineWorker(
        Pipeline([transport.input(), context.user(), model, transport.output(), context.assistant()]),
        params=PipelineParams(enable_metrics=True, enable_usage_metrics=True),
        enable_tracing=True,
        conversation_id=call_id,
        additional_span_attributes={"session.tags": TAGS},
    )`,
  },
];
