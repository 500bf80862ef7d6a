import { Ago, Chip } from "../../components/chips.js";
import { ConfirmButton } from "../../components/dialog.js";
import { FilterBar, scopedHref, useFilters } from "../../components/filters.js";
import { Sparkline } from "../../components/graphics.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { gql, mutate } from "../../lib/api.js";
import { count, plural } from "../../lib/format.js";
import { may } from "../../lib/me.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { describe, formatOf } from "./figures.js";

const OUTCOMES = gql`query Outcomes($agentId: ID, $filter: SessionFilter, $readsAll: Boolean!) {
  outcomes(agentId: $agentId) {
    ...OutcomeSetup measure { low high summary(agentId: $agentId, filter: $filter) { count mean days { day mean } } }
  }
  unmatchedOutcomes @include(if: $readsAll) { name count lastSessionId lastReceivedAt }
}`;
const DISCARD = gql`mutation DiscardOutcomes($name: String!) {
  unmatchedOutcomesDiscard(name: $name) { userErrors { message } }
}`;

const COLUMNS = [
  {
    title: "Outcome",
    kind: "fill",
    cell: (outcome) => html`
      <${Titled} title=${outcome.name} note=${describe(outcome)} />
    `,
  },
  {
    title: "Result",
    kind: "number",
    cell: (outcome) =>
      outcome.onlyYes
        ? html`
            <${Chip} tone="warn" icon="warning">Only yes<//>
          `
        : html`
            <strong>${formatOf(outcome)(outcome.measure.summary.mean)}</strong>
          `,
  },
  {
    title: "Trend",
    kind: "optional",
    cell: ({ measure }) => html`
      <${Sparkline}
        days=${measure.summary.days}
        valueOf=${(day) => day.mean}
        format=${formatOf({ measure })}
        leastSpan=${0.4 * (measure.high - measure.low)}
      />
    `,
  },
  { title: "Calls", kind: "number optional muted", cell: ({ measure }) => count(measure.summary.count) },
];

const unmatchedColumns = () => [
  {
    title: "Outcome",
    kind: "fill",
    cell: ({ name, lastSessionId }) => html`
      <${Titled} title=${name} note="Latest id: ${lastSessionId}" />
    `,
  },
  {
    title: "Last sent",
    kind: "optional muted",
    cell: ({ lastReceivedAt }) => html`
      <${Ago} time=${lastReceivedAt} />
    `,
  },
  { title: "Ids", kind: "number", cell: (row) => count(row.count) },
  may("EDIT") && {
    title: "Action",
    cell: ({ name, count }) => html`
      <${ConfirmButton}
        danger
        kind="quiet"
        question="Discard ${plural(count, "outcome")}?"
        submit="Discard outcomes"
        consequence="If their calls come later, they will lack “${name}”. Outcomes that have found their call stay."
        action=${() => mutate(DISCARD, { name })}
      >
        Discard
      <//>
    `,
  },
];

const NONE_YET = html`
  <${Empty} icon="outcomes" title="No outcomes yet">
    An outcome is what really happened after a call: a booking, a payment, a rating. Post it to${" "}
    <code>/v1/outcomes</code>
    ${" "}whenever you learn of it, as${" "}
    <code>${'{"session_id": "call-1", "name": "booked", "value": true}'}</code>
  <//>
`;

export function OutcomesPage() {
  const filters = useFilters({ also: ["agent"] });
  const { agentId, filter } = filters;
  const query = useQuery(OUTCOMES, { agentId, filter, readsAll: may("READ_ALL") });
  const link = ({ name }) => scopedHref(["outcomes", name], { agent: agentId });
  return html`
    <${Page} title="Outcomes">
      <${FilterBar} filters=${filters} />
      <${Loaded} query=${query}>
        ${({ outcomes, unmatchedOutcomes = [] }) => html`
          <${Card} flush><${Table} label="Outcomes" rows=${outcomes} columns=${COLUMNS} empty=${NONE_YET} link=${link} /><//>
          ${
            unmatchedOutcomes.length > 0 &&
            html`
              <${Card}
                flush
                title="Matching no call"
                about="These count once their call comes. If it never does, check the id that is sent."
              >
                <${Table} label="Matching no call" rows=${unmatchedOutcomes} columns=${unmatchedColumns()} />
              <//>
            `
          }
        `}
      <//>
    <//>
  `;
}
