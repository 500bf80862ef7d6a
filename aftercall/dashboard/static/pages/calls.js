import { CallTable } from "../components/calls.js";
import { STATUSES } from "../components/chips.js";
import { Filter, ScopeFilters, SearchFilter } from "../components/filters.js";
import { Card, Page } from "../components/page.js";
import { Loaded } from "../components/states.js";
import { gql } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { useScope } from "../lib/range.js";
import { useParams } from "../lib/router.js";

export const ALL_CALLS = gql`query Calls($filter: SessionFilter, $after: String, $first: Int! = 50) {
  sessions(filter: $filter, after: $after, first: $first) { ...CallPage nodes { agent { id name } } }
}`;
export const AGENT_CALLS = gql`query AgentCalls($id: ID!, $filter: SessionFilter, $after: String, $first: Int! = 50) {
  agent(id: $id) { sessions(filter: $filter, after: $after, first: $first) { ...CallPage } }
}`;

const STATUS_OPTIONS = Object.entries(STATUSES).map(([status, { text }]) => [status, text]);

/** One agent's calls, or everyone's. */
export function CallBrowser({ agentId }) {
  const { q, status, account, after } = useParams();
  const filter = { ...useScope(), search: q, accountId: account, statuses: status && [status] };
  const query = useQuery(
    agentId ? AGENT_CALLS : ALL_CALLS,
    { id: agentId, filter, after },
    { every: !q && !after && 15 },
  );
  return html`
    <${ScopeFilters} agentId=${agentId}>
      <${Filter} name="status" label="Status" blank="Any status" options=${STATUS_OPTIONS} />
      ${
        account &&
        html`
          <${Filter} name="account" label="Account" blank="Any account" options=${[[account, `Account ${account}`]]} />
        `
      }
      <${SearchFilter} />
    <//>
    <${Loaded} query=${query}>
      ${(data) => html`
        <${Card} flush><${CallTable} page=${(data.agent ?? data).sessions} withAgent=${!agentId} /><//>
      `}
    <//>
  `;
}

export const CallsPage = () => html`
  <${Page} title="Calls"><${CallBrowser} /><//>
`;
