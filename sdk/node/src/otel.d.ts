import type { Context, Span, Tracer } from '@opentelemetry/api';
import type { Call, Ending } from './index.js';

export { Goal } from './index.js';

/**
 * Run `work` in a span that makes everything traced inside it part of one call. Runs with one id join into one call.
 *
 * Rejects with a `TypeError`, before `work` runs, for an empty value or two goals with one name.
 */
export function tagCall<T>(
  tracer: Tracer,
  sessionId: string,
  call: Call,
  work: (span: Span) => T | Promise<T>,
): Promise<T>;

/** Say, from inside `tagCall`, how the call ended or what it cost. Throws as `endingTags` does. */
export function noteEnding(tracer: Tracer, ending: Ending): void;

/**
 * A span processor that copies the call's id and tags onto each span that starts inside `tagCall`, whichever library
 * starts it. Without it, a call is nameless until its work ends, and calls that share a trace cannot be told apart.
 */
export class CallTagger {
  onStart(span: Span, parentContext: Context): void;
  onEnd(): void;
  forceFlush(): Promise<void>;
  shutdown(): Promise<void>;
}
