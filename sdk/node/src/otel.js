import { SpanStatusCode, context, createContextKey, trace } from '@opentelemetry/api';
import { endingTags } from './ending.js';
import { callTags, requireText } from './tags.js';

/** @import { Attributes, Context, Span } from '@opentelemetry/api' */
/** @import { ReadableSpan } from '@opentelemetry/sdk-trace-node' */

export { Goal } from './tags.js';

const ID = 'session.id';
const TAGS = 'session.tags';
// A context value stays in this process. Baggage would carry the goals to every host that the agent calls.
const CURRENT_CALL = createContextKey('aftercall.call');

/** @type {typeof import('./otel.d.ts').tagCall} */
export async function tagCall(tracer, sessionId, call, work) {
  requireText('sessionId', sessionId);
  const attributes = { [ID]: sessionId, [TAGS]: callTags(call) };
  const inCall = context.active().setValue(CURRENT_CALL, attributes);
  return tracer.startActiveSpan('call', { attributes }, inCall, async (span) => {
    try {
      return await work(span);
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: String(error) });
      throw error;
    } finally {
      span.end();
    }
  });
}

/** @type {typeof import('./otel.d.ts').noteEnding} */
export function noteEnding(tracer, ending) {
  const tags = endingTags(ending);
  // They are set after the start, at which `CallTagger` writes the call's own.
  tracer.startSpan('call ending').setAttribute(TAGS, tags).end();
}

export class CallTagger {
  /**
   * @param {Span} span
   * @param {Context} parentContext
   */
  onStart(span, parentContext) {
    const call =
      parentContext.getValue(CURRENT_CALL) ??
      // Work can continue one of the call's spans from a callback outside it.
      callOf(trace.getSpan(parentContext)) ??
      // A library that starts a trace of its own passes an empty context, while still inside the call.
      context.active().getValue(CURRENT_CALL);
    if (call) span.setAttributes(/** @type {Attributes} */ (call));
  }

  onEnd() {}
  async forceFlush() {}
  async shutdown() {}
}

/** @param {(Span & Partial<ReadableSpan>) | undefined} span */
function callOf(span) {
  const { [ID]: id, [TAGS]: tags } = span?.attributes ?? {};
  return id && tags ? { [ID]: id, [TAGS]: tags } : undefined;
}
