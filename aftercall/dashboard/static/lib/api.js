/** Every request that the dashboard makes. */
import { pause } from "./clock.js";
import { store } from "./store.js";
import { needsToken, savedToken, saveToken } from "./token.js";

// Longer than the server's own limits. A read that never ended would stop the page's clock.
const READ_TIMEOUT_MS = 120_000;
const LONGEST_DELAY_MS = 1000;
const fragments = new Map();
let awaited = 0;

/** Goes up when stored data has changed, and what is on show is then read again. */
export const revision = store(0);
export const refresh = () => revision.set(revision.get() + 1);

/** Marks a document, so that the tests can check it against the schema. Any operation may spread any fragment. */
export function gql([text]) {
  const fragment = text.match(/^\s*fragment (\w+)/);
  if (fragment) fragments.set(fragment[1], text);
  return text;
}

function withFragments(operation) {
  const parts = new Set([operation]);
  for (const part of parts) for (const [, name] of part.matchAll(/\.\.\.(\w+)/g)) parts.add(fragments.get(name));
  return [...parts].join("\n");
}

async function send(path, options = {}) {
  const { token = savedToken(), headers, signal, ...rest } = options;
  const response = await fetch(path, {
    ...rest,
    signal: signal && AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT_MS)]),
    headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    // Another tab may have handed over its token meanwhile.
    if (!options.token && savedToken() !== token) return send(path, options);
    needsToken.set(true);
    throw new Error("The server does not know this token. It may have expired, or been revoked.");
  }
  const body = await response.json().catch(() => ({}));
  throw new Error(body.errors?.[0]?.message ?? statusMessage(response.status));
}

const statusMessage = (status) =>
  [502, 503, 504].includes(status)
    ? `The server cannot be reached (status ${status}). It may be restarting.`
    : `The server answered with status ${status}.`;

/** The pause lets a page send what it could ask only after an answer. */
async function afterTheRest() {
  const limit = performance.now() + LONGEST_DELAY_MS;
  do await pause(20);
  while (awaited > 0 && performance.now() < limit);
}

/** A `late` request is for what is not seen at first, such as a list to choose from. It lets the others go ahead. */
export async function request(operation, variables, { late = false, ...options } = {}) {
  if (late) return afterTheRest().then(() => post(operation, variables, options, { Priority: "u=5" }));
  awaited++;
  return post(operation, variables, options).finally(() => awaited--);
}

async function post(operation, variables, options, moreHeaders) {
  const body = JSON.stringify({ query: withFragments(operation), variables });
  const headers = { "Content-Type": "application/json", ...moreHeaders };
  const response = await send("/graphql", { method: "POST", headers, body, ...options });
  const { data, errors } = await response.json().catch(() => {
    throw new Error("The server's answer could not be read. A proxy may have answered in its place.");
  });
  if (errors) throw new Error(errors[0].message);
  return data;
}

/** Gives the mutation's payload, and throws its first user error. A `quiet` one leaves the page as it is. */
export async function mutate(operation, variables, { quiet = false } = {}) {
  const [payload] = Object.values(await request(operation, variables));
  const [mistake] = payload.userErrors;
  if (mistake) throw Object.assign(new Error(mistake.message), mistake);
  if (!quiet) refresh();
  return payload;
}

gql`fragment Mistake on UserError { message code field }`;

export const download = async (path) => (await send(path)).blob();

const PROBE = gql`query SignIn { __typename }`;

export async function signIn(token, remember) {
  await request(PROBE, {}, { token });
  saveToken(token, remember);
}
