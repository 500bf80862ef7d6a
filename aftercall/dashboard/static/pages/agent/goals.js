/** The Conversation Goals tab. */
import { CallTable, goalCite } from "../../components/calls.js";
import { DialogButton } from "../../components/dialog.js";
import { FilterBar, useFilters } from "../../components/filters.js";
import { Card, CountLink, Stat, Stats } from "../../components/page.js";
import { ActiveRuns } from "../../components/progress.js";
import { Rejudge } from "../../components/rejudge.js";
import { RetryFailed } from "../../components/runs.js";
import { Loaded, Notice } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { count, percent, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";
import { AGENT_CALLS, NoMatches } from "../calls.js";
import { GoalTable, OnlyTestCalls, withUnjudged } from "./completion.js";
import { GoalsEditor } from "./goals-editor.js";

const GOAL_SUMMARY = gql`query GoalSummary($id: ID!, $filter: SessionFilter) {
  agent(id: $id) {
    statusCounts(filter: $filter) { ...Statuses }
    goalSummary(filter: $filter) { ...Totals sessionsTotal ...GoalRows }
  }
}`;

function Summary({ agent, figures: { statusCounts, goalSummary }, filters }) {
  const { callsHref } = filters;
  const { completionRate, sessionsTotal, metTotal, unmetTotal } = goalSummary;
  const counted = (label, number, params, note) => html`
    <${Stat} label=${label} value=${count(number)} note=${note} link=${number > 0 && callsHref(params)} />
  `;
  const unjudged = (label, status, note) => counted(label, statusCounts[status], { status }, note);
  const judged = html`
    In${" "}
    <${CountLink} calls=${sessionsTotal} href=${callsHref({ verdict: "judged" })}>
      ${sessionsTotal === 1 ? "judged call" : "judged calls"}
    <//>
  `;
  return html`
    ${
      !statusCounts.total &&
      html`
        <${OnlyTestCalls} filters=${filters} />
      `
    }
    <${Stats}>
      <${Stat}
        label="Completion rate"
        value=${percent(completionRate)}
        note=${sessionsTotal ? judged : "Nothing judged yet"}
      />
      ${counted("Met", sessionsTotal ? metTotal : null, { verdict: "met" }, "Goals")}
      ${counted("Unmet", sessionsTotal ? unmetTotal : null, { verdict: "unmet" }, "Goals")}
      ${unjudged("Pending", "PENDING", "Calls to be judged")}
      ${unjudged("Failed", "FAILED", "Calls that lack a verdict")}
      ${unjudged("No transcript", "NO_TRANSCRIPT", "Calls with words missing")}
    <//>
    ${
      statusCounts.FAILED > 0 &&
      html`
        <${Notice}
          tone="warn"
          action=${html`
            <${RetryFailed} agentId=${agent.id} filter=${filters.filter} />
          `}
        >
          ${plural(statusCounts.FAILED, "call")} could not be judged. A goal with no verdict counts in no rate.
        <//>
      `
    }
    <${Card} flush title="Goals" about="Worst first. Open one to see why it fails.">
      <${GoalTable} agent=${agent} goals=${withUnjudged(goalSummary, agent.goals)} callsHref=${callsHref} />
    <//>
  `;
}

/** The page's calls, with two more filters of their own. */
function Calls({ agentId, filter: pageFilter }) {
  const own = useFilters({ agentId, only: ["goal"] });
  const filter = { ...pageFilter, ...own.filter };
  const query = useQuery(AGENT_CALLS, { id: agentId, filter, after: useParams().after, first: 25 });
  const filters = html`
    <${FilterBar} filters=${own} />
  `;
  return html`
    <${Card} flush title="Calls" actions=${filters}>
      <${Loaded} query=${query}>
        ${(data) => html`
          <${CallTable}
            page=${data.agent.sessions}
            cite=${filter.goalName && goalCite(filter.goalName)}
            empty=${html`
              <${NoMatches} agentId=${agentId} filter=${filter} />
            `}
          />
        `}
      <//>
    <//>
  `;
}

export function GoalsTab({ agent }) {
  const filters = useFilters({ agentId: agent.id });
  const { filter } = filters;
  const every = (data) => data.agent?.statusCounts.PENDING > 0 && 2;
  const query = useQuery(GOAL_SUMMARY, { id: agent.id, filter }, { every });
  const { statusCounts, goalSummary } = query.data?.agent ?? {};
  const haveVerdicts = statusCounts?.JUDGED > 0 || goalSummary?.sessionsTotal > 0;
  return html`
    <${FilterBar} filters=${filters}>
      <${Rejudge} scope=${{ agentId: agent.id }} filter=${filter} haveVerdicts=${haveVerdicts} />
      <${DialogButton}
        icon="edit"
        dialog=${(close) => html`
          <${GoalsEditor} agent=${agent} onClose=${close} />
        `}
      >
        Edit agent's
        goals${
          agent.goals.length > 0 &&
          html`
            <span class="count">${agent.goals.length}</span>
          `
        }
      <//>
    <//>
    <${ActiveRuns} kinds=${["RETRY", "REJUDGE"]} />
    <${Loaded} query=${query}>
      ${(data) => html`
        <${Summary} agent=${agent} figures=${data.agent} filters=${filters} />
      `}
    <//>
    <${Calls} agentId=${agent.id} filter=${filter} />
  `;
}
