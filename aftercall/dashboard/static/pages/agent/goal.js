/** One goal of one agent. */
import { CallTable, goalCite, wentWrongColumn } from "../../components/calls.js";
import { NoCalls, ScopeFilters } from "../../components/filters.js";
import { Card, NotFound, Page, Stats } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { agentName } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useScope } from "../../lib/range.js";
import { useParams } from "../../lib/router.js";
import { AGENT_CALLS } from "../calls.js";
import { useAgent } from "./agent.js";
import { CompletionChart, CompletionStat, GOAL_SUMMARY } from "./completion.js";

const NO_VERDICTS = { metTotal: 0, unmetTotal: 0, completionRate: null, days: [] };

function Failures({ id, name, filter }) {
  const query = useQuery(AGENT_CALLS, { id, filter: { ...filter, goalMet: false }, after: useParams().after, first: 25 });
  const empty = html`<${NoCalls} title="No call failed this goal" />`;
  return html`<${Card} flush title="Latest failures"><${Loaded} query=${query}>
    ${({ agent }) => agent && html`<${CallTable} page=${agent.sessions} cite=${goalCite(name)} main=${wentWrongColumn(name)} empty=${empty} />`}
  <//><//>`;
}

export function GoalPage({ id, name }) {
  const agent = useAgent(id).data?.agent;
  const filter = { ...useScope(), goalName: name };
  const query = useQuery(GOAL_SUMMARY, { id, filter }, { every: 60 });
  if (agent === null) return html`<${NotFound} what="agent" />`;
  const goal = query.data?.agent?.goalSummary.goals.find((goal) => goal.name === name) ?? NO_VERDICTS;
  const trail = [["Agents", ["agents"]], [agentName(agent ?? { id }), ["agents", id, "goals"]]];
  return html`<${Page} title=${name} trail=${trail} about=${goal.description}>
    <${ScopeFilters} agentId=${id} />
    <${Loaded} query=${query}>${() => html`<div class="columns lead">
      <${Stats}><${CompletionStat} totals=${goal} /><//>
      <${Card} title="Completion rate by day"><${CompletionChart} days=${goal.days} /><//>
    </div>`}<//>
    <${Failures} id=${id} name=${name} filter=${filter} />
  <//>`;
}
