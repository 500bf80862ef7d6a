import type { JobContext, telemetry } from '@livekit/agents';
import type { TracerProvider } from '@opentelemetry/api';
import type { Call } from './index.js';

export { Goal } from './index.js';

/** A tracer provider of your own, with the options of LiveKit's `setTracerProvider`. */
export interface Tracing extends telemetry.SetTracerProviderOptions {
  provider: TracerProvider & { forceFlush(): Promise<void>; shutdown(): Promise<void> };
  registerSpanProcessor: NonNullable<telemetry.SetTracerProviderOptions['registerSpanProcessor']>;
}

/**
 * Tag this job's call, and send its last spans when the job ends. Call it once, before `session.start()`.
 *
 * Without `tracing`, the call goes out in LiveKit's upload, so start the session with `record: true`.
 * Throws a `TypeError` for an empty value, or two goals with one name.
 */
export function initObservability(
  ctx: Pick<JobContext, 'job' | 'addShutdownCallback'>,
  call: Call,
  tracing?: Tracing,
): void;
