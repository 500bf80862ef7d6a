/** Why calls could not be judged, grouped by cause. */
import { gql } from "../lib/api.js";
import { count } from "../lib/format.js";
import { may } from "../lib/me.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { Card } from "./page.js";
import { Failure } from "./states.js";
import { Table } from "./table.js";

const CAUSES = gql`query FailureCauses($agentId: ID, $filter: SessionFilter) {
  analyzer { failureCauses(agentId: $agentId, filter: $filter) { id message calls retryable } }
}`;

const COLUMNS = [
  { title: "Calls", kind: "number", cell: ({ calls }) => count(calls) },
  {
    title: "Cause",
    kind: "fill",
    cell: ({ message, retryable }) => html`
      <p class="cause">${message}</p>
      ${
        !retryable &&
        html`
          <small>The fault is in what was sent, so a retry cannot help.</small>
        `
      }
    `,
  },
];

/** `filters` is what `useFilters` gave. It draws nothing when no call failed. */
export function FailureCauses({ filters: { agentId, filter, callsHref } }) {
  const { failureCause, ...everyCause } = filter;
  const { data, error } = useQuery(CAUSES, { agentId, filter: everyCause }, { skip: !may("READ_ALL"), late: true });
  const causes = data?.analyzer.failureCauses ?? [];
  return html`
    <${Failure} error=${error} />
    ${
      causes.length > 0 &&
      html`
        <${Card} flush title="Why calls could not be judged" about="Each cause is in the words of its newest call.">
          <${Table}
            label="Causes"
            rows=${causes}
            columns=${COLUMNS}
            current=${failureCause}
            link=${({ id }) => callsHref({ status: "FAILED", cause: id })}
          />
        <//>
      `
    }
  `;
}
