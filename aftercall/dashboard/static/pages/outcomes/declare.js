/** Saying what an outcome's values cannot: what silence means, a number's range, and which way is better. */
import { Checkbox, Choice, Field, Input } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { gql, mutate } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useDraft } from "../../lib/query.js";

const DECLARE = gql`mutation DeclareOutcome($input: OutcomeDeclareInput!) {
  outcomeDeclare(input: $input) { userErrors { field message } }
}`;

const DIRECTIONS = [
  [true, "Higher is better"],
  [false, "Lower is better"],
];
const USUAL_WAIT_HOURS = 24;

const numberOrNull = (text) => (text === "" ? null : Number(text));

export function DeclareDialog({ outcome: { name, noAfterHours, low, high, higherIsBetter, ...outcome }, suggested, onClose }) {
  const [draft, change, field] = useDraft({
    silenceCounts: suggested || noAfterHours != null,
    hours: noAfterHours ?? USUAL_WAIT_HOURS,
    low: low ?? "",
    high: high ?? "",
    higherIsBetter,
  });
  function save() {
    const range = { low: numberOrNull(draft.low), high: numberOrNull(draft.high) };
    const noAfterHours = draft.silenceCounts ? Number(draft.hours) : null;
    return mutate(DECLARE, { input: { name, noAfterHours, ...range, higherIsBetter: draft.higherIsBetter } });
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
    <//>
  `;
}
