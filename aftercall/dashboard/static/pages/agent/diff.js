/** Two prompts, line by line, with the changed words marked. */
import { html, useMemo } from "../../lib/preact.js";
import { diffArrays } from "../../vendor/diff/diff/array.js";

// Comparing takes the square of the edits. Past this many, the whole text shows as replaced.
const MOST_EDITS = 1500;

const compare = (before, after) =>
  diffArrays(before, after, { maxEditLength: MOST_EDITS }) ?? [
    { removed: true, value: before },
    { added: true, value: after },
  ];
const lines = (text) => text.split(/\r?\n/);
const words = (part) => part.value.join("\n").split(/(?<=\s)(?=\S)/);

/** What each run of lines shows. Lines that replace others are compared word by word. */
function blocks(before, after) {
  const parts = compare(lines(before), lines(after));
  return parts.flatMap((part, at) => {
    if (part.added && parts[at - 1]?.removed) return [];
    const text = part.value.join("\n");
    if (!(part.removed && parts[at + 1]?.added))
      return { kind: part.added ? "added" : part.removed ? "removed" : "same", text };
    const changes = compare(words(part), words(parts[at + 1]));
    const side = (kind, other) => ({
      kind,
      text: changes
        .filter((run) => !run[other])
        .map((run) =>
          run[kind]
            ? html`
                <mark>${run.value.join("")}</mark>
              `
            : run.value.join(""),
        ),
    });
    return [side("removed", "added"), side("added", "removed")];
  });
}

const TAGS = { added: "ins", removed: "del", same: "div" };

export function Diff({ before, after }) {
  const shown = useMemo(() => blocks(before, after), [before, after]);
  return html`
    <div class="diff">
      ${shown.map(
        ({ kind, text }) => html`
          <${TAGS[kind]}>${text}${"\n"}<//>
        `,
      )}
    </div>
  `;
}
