// Two calls that take turns inside one trace. Their model spans come from a tracer that knows nothing of the SDK.
import { setTimeout } from 'node:timers/promises';
import { trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { CallTagger, Goal, tagCall } from 'aftercall-sdk/otel';

const provider = new NodeTracerProvider({
  spanProcessors: [new CallTagger(), new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
const tracer = trace.getTracer('agent');

async function askModel(history, text, options) {
  const message = (role, content) => ({ role, parts: [{ type: 'text', content }] });
  const [question, answer] = [message('user', text), message('assistant', `Noted: ${text}`)];
  const span = trace.getTracer('instrumentation').startSpan('chat', options);
  // A span's start is in whole milliseconds, so an instant reply would leave the turns in no order.
  await setTimeout(5);
  span.setAttributes({
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': JSON.stringify([...history, question]),
    'gen_ai.output.messages': JSON.stringify([answer]),
  });
  span.end();
  history.push(question, answer);
}

function call(name) {
  const goals = [new Goal(name, `Confirmed: the ${name} is made`)];
  return tagCall(tracer, `call-${name}`, { agentId: `${name}-desk`, promptVersion: 'v2', goals }, async () => {
    const history = [];
    await askModel(history, `A ${name}, please.`);
    await askModel(history, 'Thanks.', { root: true });
  });
}

await tracer.startActiveSpan('batch', async (span) => {
  await Promise.all([call('refund'), call('booking')]);
  span.end();
});
await provider.shutdown();
