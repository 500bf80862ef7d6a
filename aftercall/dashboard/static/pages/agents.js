import { DayChart } from "../components/chart.js";
import { Ago } from "../components/chips.js";
import { Button } from "../components/controls.js";
import { FilterBar, scopedHref, useFilters } from "../components/filters.js";
import { Sparkline } from "../components/graphics.js";
import { Card, CountLink, Page, Stats } from "../components/page.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { Pager, Table, Titled } from "../components/table.js";
import { gql } from "../lib/api.js";
import { agentName, count, percent, plural, ratio, sum } from "../lib/format.js";
import { may } from "../lib/me.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { href, useParams } from "../lib/router.js";
import { CallsStat, completionSeries, CompletionStat, OnlyTestCalls, rateCell } from "./agent/completion.js";
import { Recipes } from "./connect.js";

const AGENTS = gql`query Agents($filter: SessionFilter, $after: String) {
  agents(first: 25, after: $after) {
    nodes {
      id name lastCallAt sessionCount(filter: $filter) statusCounts(filter: $filter) { open pending }
      goalSummary(filter: $filter) {
        ...Totals days { day ...Totals } goals { name completionRate unmetTotal }
      }
    }
    pageInfo { ...More }
  }
}`;
const OPEN_CALLS = gql`query OpenCalls { statusCounts { open } }`;

function WeakestGoal({ agent }) {
  const [goal] = agent.goalSummary.goals;
  if (!goal?.unmetTotal)
    return html`
      <span class="muted">${goal ? "All met" : "–"}</span>
    `;
  return html`
    <a class="plain" href=${scopedHref(["agents", agent.id, "goals", goal.name])}>
      <${Titled} title=${goal.name} note="${percent(goal.completionRate)} met · ${count(goal.unmetTotal)} unmet" />
    </a>
  `;
}

const columns = (callsHref) => [
  {
    title: "Agent",
    kind: "fill",
    cell: (agent) => html`
      <${Titled} title=${agentName(agent)} note=${agent.name && agent.id} />
    `,
  },
  {
    title: "Calls",
    kind: "number",
    cell: ({ id, sessionCount, statusCounts: { open } }) => html`
      <${CountLink} calls=${sessionCount} href=${callsHref({ status: "ENDED" }, id)} />
      ${
        open > 0 &&
        html`
          <small class="below">
            <${CountLink} calls=${open} href=${callsHref({ status: "OPEN" }, id)}>in progress<//>
          </small>
        `
      }
    `,
  },
  { title: "Completion rate", cell: (agent) => rateCell(agent.goalSummary) },
  {
    title: "Trend",
    kind: "optional",
    cell: (agent) => html`
      <${Sparkline} days=${agent.goalSummary.days} valueOf=${(day) => day.completionRate} />
    `,
  },
  {
    title: "Weakest goal",
    kind: "optional",
    cell: (agent) => html`
      <${WeakestGoal} agent=${agent} />
    `,
  },
  {
    title: "Last call",
    kind: "number optional muted",
    cell: (agent) => html`
      <${Ago} time=${agent.lastCallAt} />
    `,
  },
];

const TONES = ["accent", "arm-a", "warn", "pink", "muted"];

function Totals({ agents, filters }) {
  const { callsHref } = filters;
  const ended = sum(agents, (agent) => agent.sessionCount);
  const open = sum(agents, (agent) => agent.statusCounts.open);
  const [metTotal, unmetTotal] = ["metTotal", "unmetTotal"].map((name) =>
    sum(agents, (agent) => agent.goalSummary[name]),
  );
  const active = agents.filter((agent) => agent.sessionCount).sort((a, b) => b.sessionCount - a.sessionCount);
  const series = active
    .slice(0, TONES.length)
    .sort((a, b) => agents.indexOf(a) - agents.indexOf(b))
    .map((agent, at) => ({ ...completionSeries(agent.goalSummary.days), label: agentName(agent), tone: TONES[at] }));
  return html`
    ${
      ended + open === 0 &&
      html`
        <${OnlyTestCalls} filters=${filters} />
      `
    }
    <div class="columns lead">
      <${Stats}>
        <${CompletionStat}
          totals=${{ metTotal, unmetTotal, completionRate: ratio(metTotal, metTotal + unmetTotal) }}
          callsHref=${callsHref}
        />
        <${CallsStat} ended=${ended} open=${open} callsHref=${callsHref} />
      <//>
      <${Card}
        title="Completion rate by day"
        about=${active.length > series.length && `The ${series.length} busiest agents`}
      >
        <${DayChart} label="Completion rate by day" blank="Nothing judged in this range." series=${series} />
      <//>
    </div>
  `;
}

const NoCallsYet = () => html`
  <${Page} title="Agents">
    <${Card}><${Empty} icon="calls" title="No calls yet">This page changes when the first call arrives.<//><//>
  <//>
`;

function Welcome() {
  const open = useQuery(OPEN_CALLS).data?.statusCounts.open;
  return html`
    <${Page}
      narrow
      title="Send your first call"
      about="Point an agent at this server and give its calls a goal. Each call is judged when it ends."
    >
      <${Notice}
        icon="calls"
        action=${html`
          <span class="spinner" />
        `}
      >
        ${open ? `Telemetry has arrived. Waiting for ${plural(open, "call")} to end.` : "Listening. This page changes when the first call arrives."}
      <//>
      <${Recipes} />
    <//>
  `;
}

export function AgentsPage() {
  const { after } = useParams();
  const isNew = (data) => !after && data?.agents.nodes.length === 0;
  const isWaiting = (data) => isNew(data) || data.agents.nodes.some((agent) => agent.statusCounts.pending);
  const filters = useFilters();
  const query = useQuery(AGENTS, { filter: filters.filter, after }, { every: (data) => isWaiting(data) && 2 });
  if (isNew(query.data) && !query.error && !query.stale)
    return html`
      <${may("EDIT") ? Welcome : NoCallsYet} />
    `;
  const actions = html`
    <${Button} needs="EDIT" icon="plus" href=${href(["connect"])}>Connect an agent<//>
  `;
  return html`
    <${Page} title="Agents" actions=${actions}>
      <${FilterBar} filters=${filters} />
      <${Loaded} query=${query}>
        ${({ agents }) => html`
          ${
            !after &&
            !agents.pageInfo.hasNextPage &&
            html`
              <${Totals} agents=${agents.nodes} filters=${filters} />
            `
          }
          <${Card} flush>
            <${Table}
              label="Agents"
              rows=${agents.nodes}
              columns=${columns(filters.callsHref)}
              link=${(agent) => scopedHref(["agents", agent.id])}
              empty=${html`
                <${Empty} title="No more agents" />
              `}
            />
            <${Pager} pageInfo=${agents.pageInfo} />
          <//>
        `}
      <//>
    <//>
  `;
}
