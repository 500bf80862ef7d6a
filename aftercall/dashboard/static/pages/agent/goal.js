/** One goal of one agent. */
import { CallTable, goalCite, wentWrongColumn } from "../../components/calls.js";
import { Button } from "../../components/controls.js";
import { FilterBar, NoCalls, useFilters } from "../../components/filters.js";
import { Card, CountLink, NotFound, Page, Stats } from "../../components/page.js";
import { ActiveRuns } from "../../components/progress.js";
import { Reasons } from "../../components/reasons.js";
import { Rejudge } from "../../components/rejudge.js";
import { Loaded, Notice } from "../../components/states.js";
import { Breakdown } from "../../dimensions/breakdown.js";
import { gql } from "../../lib/api.js";
import { agentName } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";
import { AGENT_CALLS } from "../calls.js";
import { CorrectedStat } from "../review/summary.js";
import { CompletionChart, CompletionStat } from "./completion.js";

const GOAL = gql`query Goal($id: ID!, $name: String!, $filter: SessionFilter) {
  agent(id: $id) {
    id name goalNames goals { name description }
    goalRate(name: $name, filter: $filter) { description ...Totals days { day ...Totals } }
  }
}`;
const DECLARING = gql`query CallsWithGoal($id: ID!, $filter: SessionFilter) {
  agent(id: $id) { statusCounts(filter: $filter) { total } }
}`;

const NO_VERDICTS = { metTotal: 0, unmetTotal: 0, completionRate: null, days: [] };

function NothingJudged({ name, filters: { agentId, filter, callsHref } }) {
  const { data } = useQuery(DECLARING, { id: agentId, filter: { ...filter, goalName: name } });
  const calls = data?.agent?.statusCounts.total;
  const waiting = html`
    It is a goal of${" "}
    <${CountLink} calls=${calls} href=${callsHref({ goal: name })}>${calls === 1 ? "call" : "calls"}<//>
    ${" "}here.
  `;
  return html`
    <${Notice}>None of these calls has been judged on this goal. ${calls > 0 && waiting}<//>
  `;
}

function Failures({ id, name, filter }) {
  const query = useQuery(AGENT_CALLS, {
    id,
    filter: { ...filter, goalName: name, goalMet: false },
    after: useParams().after,
    first: 25,
  });
  const empty = html`
    <${NoCalls} title="No judged call failed this goal" />
  `;
  return html`
    <${Card} flush title="Latest failures">
      <${Loaded} query=${query}>
        ${({ agent }) => html`
          <${CallTable} page=${agent.sessions} cite=${goalCite(name)} main=${wentWrongColumn(name)} empty=${empty} />
        `}
      <//>
    <//>
  `;
}

export function GoalPage({ id, name }) {
  const filters = useFilters({ agentId: id });
  const { filter, callsHref } = filters;
  const scope = { agentId: id, goalName: name };
  const query = useQuery(GOAL, { id, name, filter });
  const agent = query.data?.agent;
  if (agent === null)
    return html`
      <${NotFound} what="agent" />
    `;
  const own = agent?.goals.find((goal) => goal.name === name);
  if (agent && !agent.goalRate && !own && !agent.goalNames.includes(name))
    return html`
      <${NotFound} what="goal" />
    `;
  const goal = agent?.goalRate ?? { ...NO_VERDICTS, ...own };
  const trail = [
    ["Agents", ["agents"]],
    [agentName(agent ?? { id }), ["agents", id, "goals"]],
  ];
  return html`
    <${Page}
      title=${name}
      trail=${trail}
      about=${goal.description}
      actions=${html`
        <${Button} icon="alerts" href=${href(["alerts", "new"], { agent: id, goal: name })}>Alert me<//>
      `}
    >
      <${FilterBar} filters=${filters}>
        <${Rejudge} scope=${scope} filter=${filter} haveVerdicts=${!!agent?.goalRate} />
      <//>
      <${ActiveRuns} kinds=${["REJUDGE"]} />
      <${Loaded} query=${query}>
        ${() => html`
          <div class="columns lead">
            <${Stats}>
              <${CompletionStat} totals=${goal} goal=${name} callsHref=${callsHref} />
              <${CorrectedStat} scope=${scope} />
            <//>
            <${Card} title="Completion rate by day"><${CompletionChart} days=${goal.days} /><//>
          </div>
        `}
      <//>
      ${
        agent?.goalRate === null
          ? html`
              <${NothingJudged} name=${name} filters=${filters} />
            `
          : html`
              <${Breakdown}
                measure=${{ goalName: name }}
                label="Completion rate"
                filters=${filters}
                callsHref=${(params) => callsHref({ goal: name, verdict: "judged", ...params })}
              />
              <${Reasons} scope=${scope} filter=${filter} />
              <${Failures} id=${id} name=${name} filter=${filter} />
            `
      }
    <//>
  `;
}
