import { CallTable, goalCite } from "../components/calls.js";
import { FailureCauses } from "../components/failure-causes.js";
import { FilterBar, NoCalls, useFilters } from "../components/filters.js";
import { Card, Page } from "../components/page.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { EraseByValue } from "../dimensions/erase.js";
import { gql } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { callHref, useParams } from "../lib/router.js";

const ALL_CALLS = gql`query Calls($filter: SessionFilter, $after: String, $first: Int! = 50) {
  sessions(filter: $filter, after: $after, first: $first) { ...CallPage nodes { agent { id name } } }
}`;
export const AGENT_CALLS = gql`query AgentCalls($id: ID!, $filter: SessionFilter, $after: String, $first: Int! = 50) {
  agent(id: $id) { sessions(filter: $filter, after: $after, first: $first) { ...CallPage } }
}`;

const CALL_BY_ID = gql`query CallById($id: ID!) { session(id: $id) { id startedAt } }`;

/** Points to the call whose whole id was searched for, where the list alone would hide it or mislead. */
function ExactMatch({ filter: { search, startedFrom, startedBefore }, listed }) {
  const { data, stale } = useQuery(CALL_BY_ID, { id: search });
  if (stale || !data?.session) return null;
  const startedAt = new Date(data.session.startedAt);
  const isInRange = !(startedAt < new Date(startedFrom) || startedAt >= new Date(startedBefore));
  const isListed = listed.some(({ id }) => id === search);
  if (isListed && isInRange) return null;
  return html`
    <${Notice}>
      <a href=${callHref(search)}>The call with this id</a>
      ${isListed ? " is listed although it is outside the time range." : " exists, but is not among those below."}
    <//>
  `;
}

/** An empty list of unmet calls is good news only if some calls were judged. */
export function NoMatches({ agentId, filter: { goalMet, ...filter } }) {
  const variables = { id: agentId, filter: { ...filter, goalMet: true }, first: 1 };
  const { data } = useQuery(agentId ? AGENT_CALLS : ALL_CALLS, variables, { skip: goalMet !== false });
  const isUnjudged = goalMet === false && (data?.agent ?? data)?.sessions?.nodes.length === 0;
  return html`
    <${NoCalls} title=${isUnjudged ? "None of these calls has been judged" : undefined} />
  `;
}

/** One agent's calls, or everyone's. */
export function CallBrowser({ agentId: fixedAgentId }) {
  const also = [...(fixedAgentId ? [] : ["agent"]), "ending", "status", "cause", "goal", "search"];
  const filters = useFilters({ agentId: fixedAgentId, also, withTestCalls: true });
  const { agentId, filter } = filters;
  const query = useQuery(agentId ? AGENT_CALLS : ALL_CALLS, { id: agentId, filter, after: useParams().after });
  const missing = html`
    <${Empty} title="There is no such agent" />
  `;
  const list = (page) => html`
    ${
      filter.search &&
      !query.stale &&
      html`
        <${ExactMatch} filter=${filter} listed=${page.nodes} />
      `
    }
    <${Card} flush>
      <${CallTable}
        page=${page}
        withAgent=${!agentId}
        cite=${filter.goalName && goalCite(filter.goalName)}
        empty=${html`
          <${NoMatches} agentId=${agentId} filter=${filter} />
        `}
      />
    <//>
  `;
  return html`
    <${FilterBar} filters=${filters} />
    ${
      String(filter.statuses) === "FAILED" &&
      html`
        <${FailureCauses} filters=${filters} />
      `
    }
    <${Loaded} query=${query} missing=${missing}>${(data) => list((data.agent ?? data).sessions)}<//>
  `;
}

export const CallsPage = () => html`
  <${Page}
    title="Calls"
    actions=${html`
      <${EraseByValue} />
    `}
  >
    <${CallBrowser} />
  <//>
`;
