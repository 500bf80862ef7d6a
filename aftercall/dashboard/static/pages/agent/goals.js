/** The Conversation Goals tab. */
import { CallTable, goalCite } from "../../components/calls.js";
import { DialogButton } from "../../components/dialog.js";
import { Filter, ScopeFilters } from "../../components/filters.js";
import { Card, Stat, Stats } from "../../components/page.js";
import { ActiveRuns } from "../../components/progress.js";
import { Rejudge } from "../../components/rejudge.js";
import { RetryFailed } from "../../components/runs.js";
import { Loaded, Notice } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { count, percent, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useScope } from "../../lib/range.js";
import { href, useParams } from "../../lib/router.js";
import { AGENT_CALLS } from "../calls.js";
import { GoalTable } from "./completion.js";
import { GoalsEditor } from "./goals-editor.js";

const GOAL_SUMMARY = gql`query GoalSummary($id: ID!, $filter: SessionFilter) {
  agent(id: $id) {
    goalSummary(filter: $filter) {
      ...Totals sessionsTotal sessionsPending sessionsFailed sessionsWithoutTranscript goals { ...GoalRow }
    }
  }
}`;

const VERDICTS = [
  ["met", "Met"],
  ["unmet", "Unmet"],
];

function Summary({ agentId, summary }) {
  const { version } = useParams();
  const { sessionsPending, sessionsFailed, sessionsWithoutTranscript } = summary;
  const unjudged = (label, calls, status, note) => html`
    <${Stat}
      label=${label}
      value=${count(calls)}
      note=${note}
      link=${calls > 0 && href(["agents", agentId, "calls"], { status, version })}
    />
  `;
  return html`
    <${Stats}>
      <${Stat}
        label="Completion rate"
        value=${percent(summary.completionRate)}
        note="In ${plural(summary.sessionsTotal, "judged call")}"
      />
      <${Stat} label="Met" value=${count(summary.metTotal)} note="Goals" />
      <${Stat} label="Unmet" value=${count(summary.unmetTotal)} note="Goals" />
      ${unjudged("Pending", sessionsPending, "PENDING", "Calls to be judged")}
      ${unjudged("Failed", sessionsFailed, "FAILED", "Calls with no verdict")}
      ${unjudged("No transcript", sessionsWithoutTranscript, "NO_TRANSCRIPT", "Calls with no content")}
    <//>
    ${
      sessionsFailed > 0 &&
      html`
        <${Notice}
          tone="warn"
          action=${html`
            <${RetryFailed} agentId=${agentId} />
          `}
        >
          ${plural(sessionsFailed, "call")} could not be judged. A failed call counts in no rate.
        <//>
      `
    }
    <${Card} flush title="Goals" about="Worst first. Open one to see why it fails.">
      <${GoalTable} agentId=${agentId} goals=${summary.goals} />
    <//>
  `;
}

function Calls({ agent }) {
  const { goal, verdict, after } = useParams();
  const filter = { ...useScope(), goalName: goal, goalMet: verdict && verdict === "met" };
  const query = useQuery(AGENT_CALLS, { id: agent.id, filter, after, first: 25 }, { every: !after && 30 });
  const filters = html`
    <${Filter} name="goal" label="Goal" blank="Any goal" options=${agent.goalNames.map((name) => [name, name])} />
    <${Filter} name="verdict" label="Verdict" blank="Any verdict" options=${VERDICTS} />
  `;
  return html`
    <${Card} flush title="Calls" actions=${filters}>
      <${Loaded} query=${query}>
        ${(data) => html`
          <${CallTable} page=${data.agent.sessions} cite=${goal && goalCite(goal)} />
        `}
      <//>
    <//>
  `;
}

export function GoalsTab({ agent }) {
  const every = (data) => (data.agent?.goalSummary.sessionsPending ? 10 : 60);
  const filter = useScope();
  const query = useQuery(GOAL_SUMMARY, { id: agent.id, filter }, { every });
  return html`
    <${ScopeFilters} agentId=${agent.id}>
      <span class="grow" />
      <${Rejudge} scope=${{ agentId: agent.id }} filter=${filter} />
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
        <${Summary} agentId=${agent.id} summary=${data.agent.goalSummary} />
      `}
    <//>
    <${Calls} agent=${agent} />
  `;
}
