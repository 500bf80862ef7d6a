/** The views of a completion rate that an agent's pages share. */
import { DayChart } from "../../components/chart.js";
import { Rate, Sparkline } from "../../components/graphics.js";
import { Stat } from "../../components/page.js";
import { Empty } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { count, percent } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { href, useParams } from "../../lib/router.js";

gql`fragment Totals on Completion { metTotal unmetTotal completionRate }`;
gql`fragment GoalRow on GoalRate { name description ...Totals days { day completionRate } }`;

const verdicts = ({ metTotal, unmetTotal }) => `${count(metTotal)} met · ${count(unmetTotal)} unmet`;
const rateOf = (totals) => totals.completionRate;

export const CompletionStat = ({ totals }) => html`
  <${Stat} label="Completion rate" value=${percent(totals.completionRate)} note=${verdicts(totals)} />
`;

export const completionSeries = (days) => ({ label: "Completion rate", days, valueOf: rateOf, note: verdicts });

export const CompletionChart = ({ days }) => html`
  <${DayChart} label="Completion rate by day" series=${[completionSeries(days)]} />
`;

export function GoalTable({ agentId, goals }) {
  const { version } = useParams();
  const columns = [
    {
      title: "Goal",
      kind: "fill",
      cell: (goal) => html`
        <${Titled} title=${goal.name} note=${goal.description} />
      `,
    },
    {
      title: "Completion rate",
      cell: (goal) => html`
        <${Rate} rate=${goal.completionRate} />
      `,
    },
    {
      title: "Trend",
      kind: "optional",
      cell: (goal) => html`
        <${Sparkline} days=${goal.days} valueOf=${rateOf} />
      `,
    },
    { title: "Met", kind: "number optional", cell: (goal) => count(goal.metTotal) },
    { title: "Unmet", kind: "number optional", cell: (goal) => count(goal.unmetTotal) },
  ];
  const empty = html`
    <${Empty} icon="flag" title="No goal has a verdict in this range">
      Tag calls with goal:name:description, or set goals on the agent.
    <//>
  `;
  return html`
    <${Table}
      label="Goals"
      rows=${goals}
      columns=${columns}
      empty=${empty}
      link=${(goal) => href(["agents", agentId, "goals", goal.name], { version })}
    />
  `;
}
