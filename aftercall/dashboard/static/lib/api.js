/** Every request that the dashboard makes. */
import { store } from "./store.js";

const TOKEN = "aftercall.token";
const fragments = new Map();

export const needsToken = store(false);
/** Goes up when stored data has changed, and what is on show is then read again. */
export const revision = store(0);
export const refresh = () => revision.set(revision.get() + 1);

export const savedToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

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

async function send(path, { token = savedToken(), headers, ...options } = {}) {
  const response = await fetch(path, {
    ...options,
    headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    needsToken.set(true);
    throw new Error("The server does not know this token.");
  }
  const body = await response.json().catch(() => ({}));
  throw new Error(body.errors?.[0]?.message ?? `The server answered with status ${response.status}.`);
}

export async function request(operation, variables, options) {
  const body = JSON.stringify({ query: withFragments(operation), variables });
  const headers = { "Content-Type": "application/json" };
  const response = await send("/graphql", { method: "POST", headers, body, ...options });
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data;
}

/** Gives the mutation's payload, and throws its first user error. A `quiet` one leaves the page as it is. */
export async function mutate(operation, variables, { quiet = false } = {}) {
  const [payload] = Object.values(await request(operation, variables));
  if (payload.userErrors.length) throw new Error(payload.userErrors[0].message);
  if (!quiet) refresh();
  return payload;
}

export const download = async (path) => (await send(path)).blob();

const PROBE = gql`query SignIn { __typename }`;

export async function signIn(token, remember) {
  await request(PROBE, {}, { token });
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(TOKEN, token);
  needsToken.set(false);
}

function forgetToken() {
  sessionStorage.removeItem(TOKEN);
  localStorage.removeItem(TOKEN);
}

export function signOut() {
  forgetToken();
  needsToken.set(true);
}
