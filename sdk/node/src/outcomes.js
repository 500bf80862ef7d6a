import { setTimeout as sleep } from 'node:timers/promises';
import { requireText } from './tags.js';

const ATTEMPTS = 3;
const TIMEOUT_MS = 10_000;

/** @type {typeof import('./index.js').sendOutcome} */
export async function sendOutcome(sessionId, name, value, options = {}) {
  // The time is fixed here, so that a retry cannot overrule a later outcome.
  const { at = new Date(), url = process.env.AFTERCALL_URL, token = process.env.AFTERCALL_INGEST_TOKEN } = options;
  const address = new URL(`${requireText('url, or AFTERCALL_URL,', url).replace(/\/+$/, '')}/v1/outcomes`);
  const request = {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ session_id: sessionId, name, value, at: at.toISOString() }),
  };
  for (let attempt = 1; ; attempt++) {
    const { status, answer } = await post(address, request);
    // A proxy may answer 200 with its sign-in page.
    if (status === 200 && answer.includes('"accepted"')) return;
    const message = `The outcome was not stored (${status ?? 'no answer'}): ${answer.slice(0, 300)}`;
    if (status && status < 500 && status !== 429) throw new TypeError(message);
    if (attempt === ATTEMPTS) throw new Error(message);
    await sleep(1000 * attempt);
  }
}

/**
 * @param {URL} address
 * @param {RequestInit} request
 */
async function post(address, request) {
  try {
    const response = await fetch(address, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return { status: response.status, answer: await response.text() };
  } catch (error) {
    return { status: null, answer: String(/** @type {Error} */ (error).cause ?? error) };
  }
}
