/** Saving on top of the version that was read, and what to do when someone else has saved first. */
import { html, useEffect, useRef, useState } from "../lib/preact.js";
import { isSame } from "../lib/query.js";
import { Notice } from "./states.js";

const keysOf = (...maps) => [...new Set(maps.flatMap((map) => [...map.keys()]))];

export const isStale = (error) => error.code === "CONFLICT" && error.field?.[0] === "version";

/** Merges three Maps. A value that the user has changed stays, and any other becomes `theirs`. */
export function merged(base, mine, theirs) {
  const pick = (key) => (isSame(mine.get(key), base.get(key)) ? theirs : mine).get(key);
  return keysOf(theirs, mine).flatMap((key) => (pick(key) === undefined ? [] : [[key, pick(key)]]));
}

/** As `merged`, for three drafts of a form. */
export const mergedDraft = (...drafts) =>
  Object.fromEntries(merged(...drafts.map((draft) => new Map(Object.entries(draft)))));

function differences(before, after) {
  const [was, now] = [new Map(before), new Map(after)];
  return keysOf(was, now)
    .map((label) => ({ label, was: was.get(label), now: now.get(label) }))
    .filter(({ was, now }) => was !== now);
}

/**
 * `item` is what the form was filled from, and has a `version`. `save(send)` calls `send(version)`. If that is stale,
 * it reads the item with `reload()`, calls `onNewer(before, after)` to bring the form up to date, and gives null.
 * `changes` then lists what differs between their `factsOf`, which are [label, text] pairs.
 */
export function useVersioned({ item, reload, factsOf, onNewer }) {
  const base = useRef(item);
  const [changes, setChanges] = useState(null);
  async function save(send) {
    try {
      return await send(base.current?.version);
    } catch (error) {
      if (!isStale(error)) throw error;
      const [before, after] = [base.current, await reload()];
      if (!after) throw new Error("Someone else has deleted this meanwhile.");
      base.current = after;
      setChanges(differences(factsOf(before), factsOf(after)));
      onNewer(before, after);
      return null;
    }
  }
  return { save, changes };
}

const Change = ({ label, was, now }) => html`
  <dt>${label}</dt>
  <dd dir="auto">
    ${
      was &&
      html`
        <del>${was}</del>
      `
    }
    <ins>${now || "Removed"}</ins>
  </dd>
`;

export function Conflict({ changes }) {
  const element = useRef(null);
  useEffect(() => void element.current?.scrollIntoView({ block: "nearest" }), [changes]);
  return (
    changes &&
    html`
      <div class="conflict" role="alert" ref=${element}>
        <${Notice} tone="warn">
          <strong>Not saved: someone else saved first.</strong>
          ${
            changes.length > 0 &&
            html`
              <dl class="facts">${changes.map(Change)}</dl>
            `
          }
          <p>The form now has their changes, except where you made your own. Check it, and save again.</p>
        <//>
      </div>
    `
  );
}
