import { DayChart } from "../../components/chart.js";
import { FilterBar, useFilters } from "../../components/filters.js";
import { Card, Stat, Stats } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { StatusTable } from "../../components/status-table.js";
import { gql } from "../../lib/api.js";
import { compact, count, duration, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { MOVING_RANGE } from "../../lib/range.js";
import { CallsStat, CompletionChart, CompletionStat, GoalTable, OnlyTestCalls, withUnjudged } from "./completion.js";

const OVERVIEW = gql`query Overview($id: ID!, $filter: SessionFilter) {
  agent(id: $id) {
    id sessionCount(filter: $filter)
    statusCounts(filter: $filter) { ...Statuses }
    transcriptGaps(filter: $filter) { hint calls }
    activity(filter: $filter) { meanDurationMs inputTokens outputTokens }
    goalSummary(filter: $filter) { ...Totals days { day sessionCount ...Totals } ...GoalRows }
  }
}`;
const WEAKEST = 5;

function Overview({ agent, figures: { sessionCount, statusCounts, transcriptGaps, activity, goalSummary }, filters }) {
  const { callsHref } = filters;
  const weakest = withUnjudged(goalSummary, agent.goals).slice(0, WEAKEST);
  const { meanDurationMs, inputTokens, outputTokens } = activity;
  const tokens = inputTokens == null && outputTokens == null ? null : inputTokens + outputTokens;
  const hasWholeDays = filters.filter[MOVING_RANGE] !== "24h";
  const callsOfDay = (day) => callsHref({ range: "custom", from: day, to: day, status: "ENDED" });
  const calls = { label: "Calls", days: goalSummary.days, valueOf: (day) => day.sessionCount };
  return html`
    ${
      !statusCounts.total &&
      html`
        <${OnlyTestCalls} filters=${filters} />
      `
    }
    <${Stats}>
      <${CompletionStat} totals=${goalSummary} callsHref=${callsHref} />
      <${CallsStat} ended=${sessionCount} open=${statusCounts.OPEN} callsHref=${callsHref} />
      <${Stat} label="Mean length" value=${duration(meanDurationMs)} note="Of a call" />
      <${Stat}
        label="Agent's tokens"
        value=${compact(tokens)}
        note=${tokens == null ? "Not reported" : `${compact(inputTokens)} in · ${compact(outputTokens)} out`}
      />
    <//>
    ${transcriptGaps.map(
      (gap) => html`
        <${Notice}
          key=${gap.hint}
          tone="warn"
          action=${html`
            <a href=${callsHref({ status: "NO_TRANSCRIPT" })}>See all calls with no transcript</a>
          `}
        >
          <strong>${plural(gap.calls, "call")} not judged.</strong>
          ${" "}${gap.hint}
        <//>
      `,
    )}
    <div class="columns">
      <${Card} title="Completion rate by day"><${CompletionChart} days=${goalSummary.days} /><//>
      <${Card} title="Calls by day">
        <${DayChart} bars label="Calls by day" format=${count} series=${[calls]} link=${hasWholeDays && callsOfDay} />
      <//>
    </div>
    <${Card} flush title="Weakest goals"><${GoalTable} agent=${agent} goals=${weakest} callsHref=${callsHref} /><//>
    <${Card} flush title="Calls by status">
      <${StatusTable} counts=${statusCounts} callsHref=${callsHref} />
    <//>
  `;
}

export function OverviewTab({ agent }) {
  const filters = useFilters({ agentId: agent.id });
  const every = (data) => data.agent?.statusCounts.PENDING > 0 && 2;
  const query = useQuery(OVERVIEW, { id: agent.id, filter: filters.filter }, { every });
  return html`
    <${FilterBar} filters=${filters} />
    <${Loaded} query=${query}>
      ${(data) => html`
        <${Overview} agent=${agent} figures=${data.agent} filters=${filters} />
      `}
    <//>
  `;
}
