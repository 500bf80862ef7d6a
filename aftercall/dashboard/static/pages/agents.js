import { Ago } from "../components/chips.js";
import { Button } from "../components/controls.js";
import { RangeFilter } from "../components/filters.js";
import { Rate, Sparkline } from "../components/graphics.js";
import { Card, Page } from "../components/page.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { Pager, Table, Titled } from "../components/table.js";
import { gql } from "../lib/api.js";
import { agentName, count, percent, plural } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { useRange } from "../lib/range.js";
import { href, useParams } from "../lib/router.js";
import { Recipes } from "./connect.js";

const AGENTS = gql`query Agents($filter: SessionFilter, $after: String) {
  agents(first: 25, after: $after) {
    nodes {
      id name lastCallAt sessionCount(filter: $filter)
      goalSummary(filter: $filter) {
        completionRate days { day completionRate } goals { name completionRate unmetTotal }
      }
    }
    pageInfo { ...More }
  }
}`;
const OPEN_CALLS = gql`query OpenCalls { statusCounts { open } }`;

function WeakestGoal({ agent }) {
  const [goal] = agent.goalSummary.goals;
  if (!goal?.unmetTotal) return html`<span class="muted">–</span>`;
  return html`<a class="plain" href=${href(["agents", agent.id, "goals", goal.name])}>
    <${Titled} title=${goal.name} note="${percent(goal.completionRate)} met · ${count(goal.unmetTotal)} unmet" />
  </a>`;
}

const COLUMNS = [
  { title: "Agent", kind: "fill", cell: (agent) => html`<${Titled} title=${agentName(agent)} note=${agent.name && agent.id} />` },
  { title: "Calls", kind: "number", cell: (agent) => count(agent.sessionCount) },
  { title: "Completion rate", cell: (agent) => html`<${Rate} rate=${agent.goalSummary.completionRate} />` },
  { title: "Trend", kind: "optional", cell: (agent) => html`<${Sparkline} days=${agent.goalSummary.days} valueOf=${(day) => day.completionRate} />` },
  { title: "Weakest goal", kind: "optional", cell: (agent) => html`<${WeakestGoal} agent=${agent} />` },
  { title: "Last call", kind: "number optional muted", cell: (agent) => html`<${Ago} time=${agent.lastCallAt} />` },
];

function Welcome() {
  const open = useQuery(OPEN_CALLS, {}, { every: 2 }).data?.statusCounts.open;
  return html`<${Page} narrow title="Send your first call" about="Point an agent at this server and give its calls a goal. Each call is judged when it ends.">
    <${Notice} icon="calls" action=${html`<span class="spinner" />`}>
      ${open ? `Telemetry has arrived. Waiting for ${plural(open, "call")} to end.` : "Listening. This page changes when the first call arrives."}
    <//>
    <${Recipes} />
  <//>`;
}

export function AgentsPage() {
  const { after } = useParams();
  const isNew = (data) => !after && data?.agents.nodes.length === 0;
  // The first calls are still being judged when they appear, and a small store is cheap to ask.
  const isSmall = (data) => data.agents.nodes.every((agent) => agent.sessionCount < 100);
  const query = useQuery(AGENTS, { filter: useRange().filter, after }, { every: (data) => (isSmall(data) ? 2 : 60) });
  if (isNew(query.data) && !query.error && !query.stale) return html`<${Welcome} />`;
  const actions = html`<${RangeFilter} /><${Button} icon="plus" href=${href(["connect"])}>Connect an agent<//>`;
  return html`<${Page} title="Agents" actions=${actions}>
    <${Loaded} query=${query}>${({ agents }) => html`<${Card} flush>
      <${Table} label="Agents" rows=${agents.nodes} columns=${COLUMNS} link=${(agent) => href(["agents", agent.id])} empty=${html`<${Empty} title="No more agents" />`} />
      <${Pager} pageInfo=${agents.pageInfo} />
    <//>`}<//>
  <//>`;
}
