import { DayChart } from "../../components/chart.js";
import { ScopeFilters } from "../../components/filters.js";
import { Card, Stat, Stats } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { StatusTable } from "../../components/status-table.js";
import { gql } from "../../lib/api.js";
import { compact, count, duration } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useScope } from "../../lib/range.js";
import { useParams } from "../../lib/router.js";
import { CompletionChart, CompletionStat, GoalTable } from "./completion.js";

const OVERVIEW = gql`query Overview($id: ID!, $filter: SessionFilter) {
  agent(id: $id) {
    id sessionCount(filter: $filter)
    statusCounts(filter: $filter) { ...Statuses }
    activity(filter: $filter) { meanDurationMs inputTokens outputTokens }
    goalSummary(filter: $filter) { ...Totals days { day sessionCount ...Totals } goals { ...GoalRow } }
  }
}`;
const WEAKEST = 5;

function Overview({ agent: { id, sessionCount, statusCounts, activity, goalSummary } }) {
  const { version } = useParams();
  const { meanDurationMs, inputTokens, outputTokens } = activity;
  const tokens = inputTokens == null && outputTokens == null ? null : inputTokens + outputTokens;
  const calls = { label: "Calls", days: goalSummary.days, valueOf: (day) => day.sessionCount };
  return html`
    <${Stats}>
      <${CompletionStat} totals=${goalSummary} />
      <${Stat}
        label="Calls"
        value=${count(sessionCount)}
        note=${statusCounts.OPEN ? `And ${count(statusCounts.OPEN)} in progress` : "None in progress"}
      />
      <${Stat} label="Mean length" value=${duration(meanDurationMs)} note="Of a call" />
      <${Stat}
        label="Agent's tokens"
        value=${compact(tokens)}
        note=${tokens == null ? "Not reported" : `${compact(inputTokens)} in · ${compact(outputTokens)} out`}
      />
    <//>
    <div class="columns">
      <${Card} title="Completion rate by day"><${CompletionChart} days=${goalSummary.days} /><//>
      <${Card} title="Calls by day"><${DayChart} bars label="Calls by day" format=${count} series=${[calls]} /><//>
    </div>
    <${Card} flush title="Weakest goals"><${GoalTable} agentId=${id} goals=${goalSummary.goals.slice(0, WEAKEST)} /><//>
    <${Card} flush title="Calls by status">
      <${StatusTable} counts=${statusCounts} path=${["agents", id, "calls"]} params=${{ version }} />
    <//>
  `;
}

export function OverviewTab({ agent: { id } }) {
  const query = useQuery(OVERVIEW, { id, filter: useScope() }, { every: 60 });
  return html`
    <${ScopeFilters} agentId=${id} />
    <${Loaded} query=${query}>
      ${({ agent }) => html`
        <${Overview} agent=${agent} />
      `}
    <//>
  `;
}
