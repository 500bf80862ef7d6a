/** How each client sends its calls here. docs/frameworks.md has the same recipes in full. */
import { AGENT_RECIPES, commonStart } from "./agent-recipes.js";

const TAGS = `["agent_id:support", "prompt_version:v1", "goal:refund:The refund is issued"]`;
// It is new at each visit, since a call that is sent again under an erased id is dropped.
const SAMPLE_ID = `call-${Date.now().toString(36)}`;

const python = (text) => ({ title: "Python", text: `TAGS = ${TAGS}\n\n${text}` });
const shell = (text) => ({ title: "Shell", text });

/** `guarded` says that the server wants a token. */
export function recipes(origin, guarded) {
  const header = `export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$AFTERCALL_API_TOKEN"`;
  const auth = guarded ? [shell(header)] : [];
  const traced = (text) =>
    python(`provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter("${origin}/v1/traces")))
trace.set_tracer_provider(provider)

${text}`);
  const idle = "A call ends after 5 minutes of quiet, unless AFTERCALL_IDLE_SECONDS says otherwise.";
  const signed = guarded ? " Give this server the agent's LIVEKIT_API_KEY and LIVEKIT_API_SECRET." : "";

  return [
    {
      name: "curl",
      note: "Any program can post a finished call as JSON. Run this to see one judged.",
      snippets: [
        shell(`curl ${origin}/v1/sessions \\${guarded ? `\n  -H "Authorization: Bearer $AFTERCALL_API_TOKEN" \\` : ""}
  -H 'Content-Type: application/json' -d '{
  "id": "${SAMPLE_ID}",
  "agent_id": "support",
  "prompt_version": "v1",
  "tags": ["goal:refund:The refund is issued"],
  "messages": [
    {"role": "user", "content": "I was charged twice. Can I get a refund?"},
    {"role": "assistant", "content": "I will ask someone to look into it."}
  ]
}'`),
      ],
    },
    {
      name: "LiveKit",
      note: `The URL alone uploads nothing: record=True is required.${signed}`,
      snippets: [
        shell(`export LIVEKIT_OBSERVABILITY_URL=${origin}`),
        python(`for tag in TAGS:
    ctx.tagger.add(tag)
await session.start(agent, room=ctx.room, record=True)`),
      ],
    },
    {
      name: "LiveKit for Node",
      note: `Install the SDK from sdk/node, and call it before session.start.${signed}`,
      snippets: [
        shell(`export LIVEKIT_OBSERVABILITY_URL=${origin}`),
        {
          title: "JavaScript",
          text: `import { Goal, initObservability } from 'aftercall-sdk/livekit';

const goals = [new Goal('refund', 'The refund is issued')];

initObservability(ctx, { agentId: 'support', promptVersion: 'v1', goals });
await session.start({ agent, room: ctx.room, record: true });`,
        },
      ],
    },
    {
      name: "Pipecat",
      note: "Its tags arrive on the last span, so a call shows its goals once it has ended.",
      snippets: [
        ...auth,
        traced(`PipelineWorker(
    pipeline,
    params=PipelineParams(enable_metrics=True, enable_usage_metrics=True),
    enable_tracing=True,
    conversation_id=call_id,
    additional_span_attributes={"session.tags": TAGS},
)`),
      ],
    },
    ...AGENT_RECIPES.map(({ name, note, endsItself, install, program }) => ({
      name,
      note: endsItself ? note : `${note} ${idle}`,
      snippets: [
        shell(guarded ? `${install}\n${header}` : install),
        { title: "Python", text: `${commonStart(origin)}\n\n\n${program}` },
      ],
    })),
    {
      name: "OpenTelemetry GenAI",
      note: `Message content is off by default. ${idle}`,
      snippets: [
        shell(`pip install opentelemetry-instrumentation-openai-v2==2.4b0 opentelemetry-util-genai==0.4b0 httpx
export OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental
export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only${guarded ? `\n${header}` : ""}`),
        traced(`OpenAIInstrumentor().instrument(tracer_provider=provider)
tracer = provider.get_tracer("support")
with tracer.start_as_current_span("call", attributes={"session.id": call_id, "session.tags": TAGS}):
    ...  # the model calls`),
      ],
    },
    {
      name: "pydantic-ai",
      note: idle,
      snippets: [
        ...auth,
        traced(`Agent.instrument_all(InstrumentationSettings(tracer_provider=provider, include_content=True))
await agent.run(text, message_history=history, conversation_id=call_id, metadata={"tags": TAGS})`),
      ],
    },
    {
      name: "OpenInference",
      note: idle,
      snippets: [
        ...auth,
        traced(`OpenAIInstrumentor().instrument(tracer_provider=provider)
with using_attributes(session_id=call_id, tags=TAGS):
    ...`),
      ],
    },
    {
      name: "OpenLLMetry",
      note: idle,
      snippets: [
        shell("pip install traceloop-sdk httpx"),
        python(`Traceloop.init(app_name="support", api_endpoint="${origin}"${guarded ? ", api_key=ingest_token" : ""})
Traceloop.set_association_properties({"session_id": call_id, "tags": TAGS})`),
      ],
    },
    {
      name: "Langfuse",
      note: `The client drops tags of more than 200 characters. ${idle}`,
      snippets: [
        python(`from langfuse.openai import openai

Langfuse(public_key="any", secret_key=${guarded ? "ingest_token" : '"any"'}, base_url="${origin}")
with propagate_attributes(session_id=call_id, tags=TAGS):
    ...`),
      ],
    },
    {
      name: "Vercel AI SDK",
      note: `Await provider.shutdown() before the process exits, or its last spans are lost. ${idle}`,
      snippets: [
        ...auth,
        {
          title: "JavaScript",
          text: `const tags = ${TAGS};
const exporter = new OTLPTraceExporter({ url: "${origin}/v1/traces" });
const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
provider.register();

registerTelemetry(new OpenTelemetry({ runtimeContext: true }));
streamText({
  model,
  messages,
  runtimeContext: { sessionId: callId, tags },
  telemetry: { includeRuntimeContext: { sessionId: true, tags: true } },
});`,
        },
      ],
    },
  ];
}
