/** Saying what an outcome's values cannot: what silence means, a number's range, and which way is better. */
import { Conflict, mergedDraft, useVersioned } from "../../components/conflict.js";
import { Checkbox, Choice, Field, Input } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { gql, mutate, request } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useDraft } from "../../lib/query.js";
import { describe } from "./figures.js";

const DECLARED = gql`query DeclaredOutcome($name: String!) { outcome(name: $name) { ...OutcomeSetup } }`;
const DECLARE = gql`mutation DeclareOutcome($input: OutcomeDeclareInput!, $version: String) {
  outcomeDeclare(input: $input, version: $version) { userErrors { ...Mistake } }
}`;

const DIRECTIONS = [
  [true, "Higher is better"],
  [false, "Lower is better"],
];
const USUAL_WAIT_HOURS = 24;

const numberOrNull = (text) => (text === "" ? null : Number(text));

const draftOf = ({ noAfterHours, low, high, higherIsBetter }) => ({
  silenceCounts: noAfterHours != null,
  hours: noAfterHours ?? USUAL_WAIT_HOURS,
  low: low ?? "",
  high: high ?? "",
  higherIsBetter,
});

export function DeclareDialog({ outcome, suggested, onClose }) {
  const { name } = outcome;
  const [draft, change, field] = useDraft({ ...draftOf(outcome), ...(suggested && { silenceCounts: true }) });
  const versioned = useVersioned({
    item: outcome,
    reload: async () => (await request(DECLARED, { name })).outcome,
    factsOf: (declared) => [["Meaning", describe(declared)]],
    onNewer: (before, after) => change(mergedDraft(draftOf(before), draft, draftOf(after))),
  });
  function save() {
    const range = { low: numberOrNull(draft.low), high: numberOrNull(draft.high) };
    const noAfterHours = draft.silenceCounts ? Number(draft.hours) : null;
    const input = { name, noAfterHours, ...range, higherIsBetter: draft.higherIsBetter };
    return versioned.save((version) => mutate(DECLARE, { input, version }));
  }
  const { isRate } = outcome.measure;
  return html`
    <${Dialog} title="What “${name}” means" submit="Save" onSubmit=${save} onClose=${onClose}>
      <${Checkbox}
        checked=${draft.silenceCounts}
        onChange=${(silenceCounts) => change({ silenceCounts })}
        note="For a system that sends only successes."
      >
        Silence means ${isRate ? "no" : "0"}
      <//>
      ${
        draft.silenceCounts &&
        html`
          <${Field}
            label="Hours to wait after the call"
            hint="No call counts until its wait is over, so recent days do not look better than they are."
          >
            <${Input} type="number" min="0" step="any" required ...${field("hours")} />
          <//>
        `
      }
      ${
        !isRate &&
        html`
          <${Field} group label="Range" hint="Optional. A value outside it counts as the nearer end.">
            <div class="row">
              <${Input} type="number" step="any" aria-label="Lowest" placeholder="Lowest" ...${field("low")} />
              <${Input} type="number" step="any" aria-label="Highest" placeholder="Highest" ...${field("high")} />
            </div>
          <//>
        `
      }
      <${Field} group label="Direction">
        <${Choice} label="Direction" options=${DIRECTIONS} ...${field("higherIsBetter")} />
      <//>
      <${Conflict} changes=${versioned.changes} />
    <//>
  `;
}
