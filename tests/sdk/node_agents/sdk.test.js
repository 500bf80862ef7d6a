import assert from 'node:assert/strict';
import { test } from 'node:test';
import { telemetry } from '@livekit/agents';
import { ROOT_CONTEXT, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { Goal, callTags } from 'aftercall-sdk';
import { initObservability } from 'aftercall-sdk/livekit';
import { CallTagger, noteEnding, tagCall } from 'aftercall-sdk/otel';

const refund = new Goal('refund', 'Confirmed: it is issued');
const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new CallTagger(), new SimpleSpanProcessor(exporter)] });
provider.register();
const tracer = provider.getTracer('agent');
const run = (id, work) => tagCall(tracer, id, { agentId: 'support' }, work);

test('every detail becomes a tag', () => {
  const call = { agentId: 'support', promptVersion: 'v2', accountId: 'acme', agentName: 'Sam', goals: [refund] };

  assert.deepEqual(callTags(call), [
    'agent_id:support',
    'prompt_version:v2',
    'account_id:acme',
    'agent_name:Sam',
    'goal:refund:Confirmed: it is issued',
  ]);
});

test('a scenario makes a test call', () => {
  assert.deepEqual(callTags({ agentId: 'support', scenario: 'late' }).slice(1), ['simulated:true', 'scenario:late']);
});

test('dimensions become tags, and a bad one is refused', () => {
  const tags = (dimensions) => callTags({ agentId: 'support', dimensions }).slice(1);

  assert.deepEqual(tags({ language: ' es ', vip: false, age: 18.5, none: null }), ['language:es', 'vip:false', 'age:18.5']);
  assert.throws(() => tags({ Goal: 'x' }), /cannot be 'Goal'/);
  assert.throws(() => tags({ crm: {} }), /must be a string/);
  assert.throws(() => tags({ notes: 'x'.repeat(2001) }), /over the limit/);
});

test('mistakes are refused', () => {
  assert.throws(() => new Goal('a:b', 'Something'), /cannot contain a colon/);
  assert.throws(() => new Goal(' ', 'Something'), /name must be a non-empty string/);
  assert.throws(() => new Goal('refund'), /description of goal 'refund' must be a non-empty string/);
  assert.throws(() => callTags({}), /agentId must be/);
  assert.throws(() => callTags({ agentId: 'support', promptVersion: 2 }), /promptVersion must be/);
  assert.throws(() => callTags({ agentId: 'support', goals: [{ name: 'a:b', description: 'c' }] }), /colon/);
  assert.throws(() => callTags({ agentId: 'support', goals: [refund, new Goal('refund ', 'Again')] }), /Two goals/);
});

test('a call returns its result or its error, and tags nothing once it is over', async () => {
  assert.equal(await run('fine', () => 'reply'), 'reply');
  await assert.rejects(run('broken', () => Promise.reject(new Error('Hung up'))), /Hung up/);
  tracer.startSpan('later').end();

  assert.deepEqual(
    exporter.getFinishedSpans().map((span) => [span.attributes['session.id'], span.status.code]),
    [
      ['fine', SpanStatusCode.UNSET],
      ['broken', SpanStatusCode.ERROR],
      [undefined, SpanStatusCode.UNSET],
    ],
  );
});

test('a span joins its call by its parent, or by where it starts', async () => {
  const [callSpan, detached] = await run('call-1', (span) => [span, tracer.startSpan('detached', {}, ROOT_CONTEXT)]);
  const continued = tracer.startSpan('continued', {}, trace.setSpan(ROOT_CONTEXT, callSpan));

  for (const span of [detached, continued]) {
    assert.deepEqual(span.attributes, { 'session.id': 'call-1', 'session.tags': ['agent_id:support'] });
  }
});

test('a provider that LiveKit already has is not replaced', () => {
  telemetry.setTracerProvider(new NodeTracerProvider(), { registerSpanProcessor() {} });

  assert.throws(() => initObservability({ job: {} }, { agentId: 'support' }), /before session\.start/);
});

test('an ending is noted on a span of the call, and a malformed one is refused', async () => {
  const tracer = provider.getTracer('ending');
  await tagCall(tracer, 'ended', { agentId: 'support' }, () => {
    assert.throws(() => noteEnding(tracer, { costUsd: -1 }), TypeError);
    noteEnding(tracer, { reason: 'not_reached', costUsd: 0.02 });
  });
  const { attributes } = exporter.getFinishedSpans().find((span) => span.name === 'call ending') ?? assert.fail();
  assert.deepEqual(attributes, { 'session.id': 'ended', 'session.tags': ['end_reason:not_reached', 'cost_usd:0.02'] });
});
