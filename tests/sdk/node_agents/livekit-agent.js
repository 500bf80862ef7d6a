// One short call. With OTEL_EXPORTER_OTLP_ENDPOINT set, it exports through a provider of its own.
import { defineAgent, telemetry, voice } from '@livekit/agents';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { Goal, initObservability } from 'aftercall-sdk/livekit';

function ownTracing() {
  const fanout = new telemetry.FanoutSpanProcessor();
  const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter()), fanout] });
  provider.register();
  return { provider, registerSpanProcessor: (processor) => fanout.add(processor) };
}

export default defineAgent({
  entry: async (ctx) => {
    const tracing = process.env.OTEL_EXPORTER_OTLP_ENDPOINT ? ownTracing() : undefined;
    const goals = [new Goal('refund', 'Confirmed: the refund is made')];
    initObservability(ctx, { agentId: 'support', promptVersion: 'v2', goals }, tracing);

    const llm = new voice.testing.FakeLLM([{ input: 'Refund me.', content: 'Done.' }]);
    const session = new voice.AgentSession({ llm, vad: null, turnHandling: { turnDetection: 'manual' } });
    await session.start({ agent: new voice.Agent({ instructions: 'Be brief.' }), record: !tracing });
    await session.run({ userInput: 'Refund me.' }).wait();
    ctx.shutdown();
  },
});
