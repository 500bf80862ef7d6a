/** Hooks that read and change data. */
import { request, revision } from "./api.js";
import { followClock } from "./clock.js";
import { useEffect, useRef, useState } from "./preact.js";
import { MOVING_RANGE } from "./range.js";

const MOST_PAGES = 20;

export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * Reads once, and again after any change of stored data or of `round`. A `live` one is also read at each tick of the
 * page's clock. `every` asks for quicker ticks: it is seconds, or a function of the data that gives them.
 * While new variables load, the last data stays and `stale` is set.
 */
export function useLoad(load, key, { live = false, every, round, skip = false } = {}) {
  const [state, setState] = useState({});
  const [attempt, setAttempt] = useState(0);
  const seen = revision.use();
  const latest = useRef();
  latest.current = { load, key, every, data: state.key === key ? state.data : undefined };

  useEffect(() => {
    if (skip) return;
    const abort = new AbortController();
    const { signal } = abort;

    async function read() {
      if (latest.current.key !== key) return () => {};
      const { data, error } = await latest.current.load(signal).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      function next(last) {
        const shown = last.key === key ? last.data : undefined;
        if (error) return { key, error, data: shown };
        return isSame(shown, data) && !last.error ? last : { key, data };
      }
      return () => signal.aborted || setState(next);
    }

    function seconds() {
      const { every, data } = latest.current;
      return typeof every === "function" ? data && every(data) : every;
    }

    const reader = { read, seconds, isLoading: true };
    if (live) followClock(reader, signal);
    read().then((show) => {
      reader.isLoading = false;
      show();
    });
    return () => abort.abort();
  }, [key, live, round, skip, seen, attempt]);

  const stale = state.key !== key;
  return { data: state.data, error: stale ? undefined : state.error, stale, retry: () => setAttempt(attempt + 1) };
}

/** A range that has moved with the clock is still the same question. */
const named = (_, value) => (value?.[MOVING_RANGE] ? { ...value, startedFrom: value[MOVING_RANGE] } : value);
const keyOf = (operation, variables) => operation + JSON.stringify(variables, named);

/** It is `live` unless the options say otherwise, as they must for what a form is filled from. */
export const useQuery = (operation, variables = {}, { late, ...options } = {}) =>
  useLoad((signal) => request(operation, variables, { signal, late }), keyOf(operation, variables), {
    live: true,
    ...options,
  });

/** The nodes of a connection's first 20 pages, for a list to choose from. */
export function useAll(operation, variables, connectionOf, { late, ...options } = {}) {
  async function load(signal) {
    const nodes = [];
    for (let page = 0, after = null; page < MOST_PAGES; page++) {
      const connection = connectionOf(await request(operation, { ...variables, after }, { signal, late }));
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
