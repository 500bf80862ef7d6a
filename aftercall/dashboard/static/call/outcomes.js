/** What really happened after a call. */
import { Ago, Chip } from "../components/chips.js";
import { gql } from "../lib/api.js";
import { decimal } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { href } from "../lib/router.js";

const KINDS = gql`query OutcomeKinds { outcomes { name measure { isRate } } }`;

export function CallOutcomes({ outcomes }) {
  const known = useQuery(KINDS, {}, { skip: !outcomes.length, live: false }).data?.outcomes ?? [];
  const isRate = (name) => known.some((outcome) => outcome.name === name && outcome.measure.isRate);
  const outcome = ({ name, value, at }) => html`
    <article key=${name} class="finding" aria-label=${name}>
      <div class="finding-title">
        <strong><a href=${href(["outcomes", name])}>${name}</a></strong>
        <${Chip}>${isRate(name) ? (value ? "Yes" : "No") : decimal(value)}<//>
      </div>
      <footer><small><${Ago} time=${at} /></small></footer>
    </article>
  `;
  return (
    outcomes.length > 0 &&
    html`
      <h3 class="eyebrow">Outcomes</h3>
      ${outcomes.map(outcome)}
    `
  );
}
