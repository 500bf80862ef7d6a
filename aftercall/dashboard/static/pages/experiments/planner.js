/** How many more calls one row needs. Rates are typed in points and percent, and scores in their own units. */
import { Button, Field, Input } from "../../components/controls.js";
import { Failure } from "../../components/states.js";
import { gql, request } from "../../lib/api.js";
import { TYPED_IN } from "../../lib/metrics.js";
import { html, useState } from "../../lib/preact.js";
import { useAction, useDraft } from "../../lib/query.js";
import { inShownUnits } from "./verdict.js";

const PLAN = gql`query Plan($id: ID!, $key: ID!, $gap: Float!, $baseline: Float) {
  experiment(id: $id) { result(key: $key) { plan(gap: $gap, baseline: $baseline) { summary } } }
}`;
const MIN_JUDGED = 20;

export function Planner({ experiment, row: { key, measure, armA } }) {
  const [low, high] = [measure.low, measure.high].map((end) => inShownUnits(measure, end));
  const [draft, , field] = useDraft({ gap: measure.isRate ? 5 : (high - low) / 10, baseline: (low + high) / 2 });
  const [plan, setPlan] = useState(null);
  const { run, busy, error } = useAction();
  const needsBaseline = armA.judged < MIN_JUDGED;
  const stored = (typed) => (measure.isRate ? typed / 100 : +typed);

  function ask(event) {
    event.preventDefault();
    setPlan(null);
    run(async () => {
      if (!(draft.gap > 0 && draft.gap <= (high - low) / 2))
        throw new Error(`Give a gap over 0 and up to ${(high - low) / 2}${measure.isRate ? " points" : ""}.`);
      const asked = { gap: stored(draft.gap), baseline: needsBaseline ? stored(draft.baseline) : null };
      setPlan((await request(PLAN, { id: experiment.id, key, ...asked })).experiment?.result?.plan);
    });
  }
  return html`
    <form class="stack" onSubmit=${ask}>
      <${Field} group label="How many more calls?">
        <div class="row">
          <label class="row muted">
            To find a gap of${" "}
            <${Input} class="short" type="number" step="any" required ...${field("gap")} />
            ${measure.isRate ? "points" : TYPED_IN[measure.unit]}
          </label>
          ${
            needsBaseline &&
            html`
              <label class="row muted">
                if arm A is at${" "}
                <${Input} class="short" type="number" min=${low} max=${high} step="any" required ...${field("baseline")} />
                ${measure.isRate ? "%" : TYPED_IN[measure.unit]}
              </label>
            `
          }
          <${Button} type="submit" busy=${busy}>Estimate<//>
        </div>
      <//>
      <${Failure} error=${error} />
      ${
        plan &&
        html`
          <p role="status">${plan.summary}</p>
        `
      }
    </form>
  `;
}
