/** The views of a completion rate that an agent's pages share. */
import { DayChart } from "../../components/chart.js";
import { scopedHref } from "../../components/filters.js";
import { Rate, Sparkline } from "../../components/graphics.js";
import { CountLink, Stat } from "../../components/page.js";
import { Empty, Notice } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { GOAL_NAMES } from "../../lib/choices.js";
import { count, percent, plural, withCondition } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { here } from "../../lib/router.js";

gql`fragment Totals on Completion { metTotal unmetTotal completionRate }`;
gql`fragment GoalRows on GoalSummary { goals { ...GoalRow } notApplicable { goalName count } }`;
gql`fragment GoalRow on GoalRate { name description when ...Totals days { day completionRate } }`;

const TEST_CALLS = gql`query TestCalls($filter: SessionFilter) { statusCounts(filter: $filter) { total } }`;
const AGENT_TEST_CALLS = gql`query AgentTestCalls($id: ID!, $filter: SessionFilter) {
  agent(id: $id) { statusCounts(filter: $filter) { total } }
}`;

const verdicts = ({ metTotal, unmetTotal }) => `${count(metTotal)} met · ${count(unmetTotal)} unmet`;
const rateOf = (totals) => totals.completionRate;

/** With no `goal`, a call counts once for each of its goals. */
export function CompletionStat({ totals: { metTotal, unmetTotal, completionRate }, callsHref, goal }) {
  const counts = html`
    <${CountLink} calls=${metTotal} href=${callsHref({ goal, verdict: "met" })}>met<//>
    ${" · "}
    <${CountLink} calls=${unmetTotal} href=${callsHref({ goal, verdict: "unmet" })}>unmet<//>
  `;
  const note = metTotal + unmetTotal ? counts : "Nothing judged yet";
  return html`
    <${Stat} label="Completion rate" value=${percent(completionRate)} note=${note} />
  `;
}

/** The ended calls, and those in progress. */
export function CallsStat({ ended, open, callsHref }) {
  const inProgress = html`
    And${" "}
    <${CountLink} calls=${open} href=${callsHref({ status: "OPEN" })}>in progress<//>
  `;
  return html`
    <${Stat}
      label="Calls"
      value=${count(ended)}
      link=${ended > 0 && callsHref({ status: "ENDED" })}
      note=${open ? inProgress : "None in progress"}
    />
  `;
}

/** Says why a page is empty when all of its calls are test calls. Draw it only when the page counts no call. */
export function OnlyTestCalls({ filters: { agentId, filter } }) {
  const variables = { id: agentId, filter: { ...filter, simulated: true } };
  const { data } = useQuery(agentId ? AGENT_TEST_CALLS : TEST_CALLS, variables, { skip: filter.simulated });
  const calls = !filter.simulated && (data?.agent ?? data)?.statusCounts?.total;
  return (
    calls > 0 &&
    html`
      <${Notice}>
        There are no real calls here, and test calls are left out.${" "}
        <a href=${here({ test: "yes" })}>Show ${plural(calls, "test call")}</a>
      <//>
    `
  );
}

export const completionSeries = (days) => ({ label: "Completion rate", days, valueOf: rateOf, note: verdicts });

export const CompletionChart = ({ days }) => html`
  <${DayChart}
    label="Completion rate by day"
    blank="Nothing judged in this range."
    series=${[completionSeries(days)]}
  />
`;

export const NO_VERDICTS = { metTotal: 0, unmetTotal: 0, completionRate: null, days: [] };

/** The goals that have verdicts, followed by the agent's own that have none yet, and those that have never applied. */
export function withUnjudged({ goals, notApplicable }, own) {
  const skipped = new Map(notApplicable.map(({ goalName, count }) => [goalName, count]));
  const byName = Map.groupBy([...goals, ...own, ...[...skipped.keys()].map((name) => ({ name }))], ({ name }) => name);
  return [...byName].map(([name, [goal]]) => ({ ...NO_VERDICTS, ...goal, notApplicableTotal: skipped.get(name) ?? 0 }));
}

function NoGoalVerdicts({ agentId }) {
  const goalNames = useQuery(GOAL_NAMES, { id: agentId }).data?.agent?.goalNames;
  const advice = goalNames?.length
    ? "Its calls have goals, but none that these filters choose has been judged."
    : "Tag calls with goal:name:description, or set goals on the agent.";
  return html`
    <${Empty} icon="flag" title="No goal has a verdict in this range">${goalNames && advice}<//>
  `;
}

export function GoalTable({ agent, goals, callsHref }) {
  const verdictColumn = (title, verdict) => ({
    title,
    kind: "number optional",
    cell: (goal) => html`
      <${CountLink} calls=${goal[`${verdict}Total`]} href=${callsHref({ goal: goal.name, verdict })} />
    `,
  });
  const columns = [
    {
      title: "Goal",
      kind: "fill",
      cell: (goal) => html`
        <${Titled} title=${goal.name} note=${withCondition(goal.description, goal.when)} />
      `,
    },
    { title: "Completion rate", cell: rateCell },
    {
      title: "Trend",
      kind: "optional",
      cell: (goal) => html`
        <${Sparkline} days=${goal.days} valueOf=${rateOf} />
      `,
    },
    verdictColumn("Met", "met"),
    verdictColumn("Unmet", "unmet"),
    goals.some((goal) => goal.notApplicableTotal) && {
      title: "Not applicable",
      kind: "number optional",
      cell: ({ name, notApplicableTotal }) => html`
        <${CountLink}
          calls=${notApplicableTotal}
          href=${scopedHref(["agents", agent.id, "goals", name], { outcome: "NOT_APPLICABLE" })}
        />
      `,
    },
  ];
  const empty = html`
    <${NoGoalVerdicts} agentId=${agent.id} />
  `;
  return html`
    <${Table}
      label="Goals"
      rows=${goals}
      columns=${columns}
      empty=${empty}
      link=${(goal) => scopedHref(["agents", agent.id, "goals", goal.name])}
    />
  `;
}

export const rateCell = ({ completionRate, notApplicableTotal }) =>
  completionRate == null
    ? html`
        <span class="muted">${notApplicableTotal ? "Has not applied" : "Not judged yet"}</span>
      `
    : html`
        <${Rate} rate=${completionRate} />
      `;
