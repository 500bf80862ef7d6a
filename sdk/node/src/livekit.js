import { log, telemetry } from '@livekit/agents';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { callTags } from './tags.js';

/** @import { SpanProcessor } from '@opentelemetry/sdk-trace-node' */
/** @import { Tracing } from './livekit.d.ts' */

export { Goal } from './tags.js';

/** @type {typeof import('./livekit.d.ts').initObservability} */
export function initObservability(ctx, call, tracing) {
  // LiveKit's upload has no place for tags in Node, so they travel on its spans.
  const tags = { room_id: ctx.job.room?.sid, 'session.tags': callTags(call) };
  const { provider, ...options } = tracing ?? uploadTracing();
  telemetry.setTracerProvider(provider, { ...options, metadata: { ...options.metadata, ...tags } });
  options.registerSpanProcessor(flushAtSessionEnd(provider));
  // The job's process exits next. Unlike a flush, a shutdown also waits for a batch that is already on its way.
  ctx.addShutdownCallback(() => provider.shutdown());
}

/**
 * A provider with no exporter. LiveKit adds its own when the session starts recording.
 *
 * @returns {Tracing}
 */
function uploadTracing() {
  // Until it is given a provider, LiveKit holds a placeholder that cannot be shut down.
  if ('shutdown' in telemetry.tracer.getProvider()) {
    throw new Error(
      'LiveKit already has a tracer provider. Call initObservability once, before session.start(), ' +
        'and pass any provider of your own as its third argument.',
    );
  }
  if (!process.env.LIVEKIT_OBSERVABILITY_URL) {
    log().warn('LIVEKIT_OBSERVABILITY_URL is not set, so LiveKit will not send this call to aftercall.');
  }
  const fanout = new telemetry.FanoutSpanProcessor();
  const provider = new NodeTracerProvider({ spanProcessors: [fanout] });
  provider.register();
  return { provider, registerSpanProcessor: (processor) => fanout.add(processor) };
}

/**
 * Sends the tags of a short call along with its report, which would otherwise end the call without them.
 *
 * @param {Tracing['provider']} provider
 * @returns {SpanProcessor}
 */
function flushAtSessionEnd(provider) {
  const flush = () => provider.forceFlush().catch((error) => log().warn({ error }, 'Could not send the last spans.'));
  return {
    onStart() {},
    onEnd(span) {
      // Later processors have yet to see this span.
      if (span.name === 'agent_session') queueMicrotask(flush);
    },
    async forceFlush() {},
    async shutdown() {},
  };
}
