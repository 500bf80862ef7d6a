/** Hooks that read and change data. */
import { request, revision } from "./api.js";
import { useEffect, useState } from "./preact.js";

const RETRY_SECONDS = 10;
// A page spends at most a tenth of its time on a polled query, so a slow one is asked less often.
const REST_FACTOR = 9;
const MOST_PAGES = 20;

/**
 * `every` is the seconds between polls, or a function of the data that gives them. A hidden tab does not poll.
 * While new variables load, the last data stays and `stale` is set. A change of `round` reads the same data again.
 */
export function useLoad(load, key, { every, round, skip = false } = {}) {
  const [state, setState] = useState({});
  const [attempt, setAttempt] = useState(0);
  const seen = revision.use();

  useEffect(() => {
    if (skip) return;
    const abort = new AbortController();
    const { signal } = abort;
    let timer;

    async function read() {
      const started = performance.now();
      let seconds = every && RETRY_SECONDS;
      try {
        const data = await load(signal);
        if (signal.aborted) return;
        setState({ key, data });
        seconds = typeof every === "function" ? every(data) : every;
      } catch (error) {
        if (signal.aborted) return;
        setState((last) => ({ key, error, data: last.key === key ? last.data : undefined }));
      }
      if (seconds) timer = setTimeout(poll, Math.max(seconds * 1000, REST_FACTOR * (performance.now() - started)));
    }

    function poll() {
      if (document.hidden) document.addEventListener("visibilitychange", poll, { once: true, signal });
      else read();
    }

    read();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [key, round, skip, seen, attempt]);

  const stale = state.key !== key;
  return { data: state.data, error: stale ? undefined : state.error, stale, retry: () => setAttempt(attempt + 1) };
}

const keyOf = (operation, variables) => operation + JSON.stringify(variables);

export const useQuery = (operation, variables = {}, options = {}) =>
  useLoad((signal) => request(operation, variables, { signal }), keyOf(operation, variables), options);

/** The nodes of a connection's first 20 pages, for a list to choose from. */
export function useAll(operation, variables, connectionOf, options) {
  async function load(signal) {
    const nodes = [];
    for (let page = 0, after = null; page < MOST_PAGES; page++) {
      const connection = connectionOf(await request(operation, { ...variables, after }, { signal }));
      nodes.push(...(connection?.nodes ?? []));
      if (!connection?.pageInfo.hasNextPage) break;
      after = connection.pageInfo.endCursor;
    }
    return nodes;
  }
  return useLoad(load, keyOf(operation, variables), options);
}

/** Tracks one change at a time, for a button or a form. */
export function useAction() {
  const [state, setState] = useState({ busy: false });
  async function run(change) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await change();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error });
    }
  }
  return { ...state, run };
}

/** The value, once it has stopped changing for a moment. */
export function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 400);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** Gives the `value` and `onChange` of the input for one of a draft's values. */
export const fieldsOf = (draft, change) => (name) => ({
  value: draft[name],
  onChange: (value) => change({ [name]: value }),
});

/** A form's values, a function that changes some of them, and their `fieldsOf`. */
export function useDraft(initial) {
  const [draft, setDraft] = useState(initial);
  const change = (changes) => setDraft((last) => ({ ...last, ...changes }));
  return [draft, change, fieldsOf(draft, change)];
}
