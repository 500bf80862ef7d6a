/** One goal of one agent. */
import { CallTable, goalCite, remarkColumn, wentWrongColumn } from "../../components/calls.js";
import { Button } from "../../components/controls.js";
import { Filter, FilterBar, NoCalls, useFilters } from "../../components/filters.js";
import { Card, CountLink, NotFound, Page, Stat, Stats } from "../../components/page.js";
import { ActiveRuns } from "../../components/progress.js";
import { Reasons } from "../../components/reasons.js";
import { Rejudge } from "../../components/rejudge.js";
import { Loaded, Notice } from "../../components/states.js";
import { Breakdown } from "../../dimensions/breakdown.js";
import { gql } from "../../lib/api.js";
import { GOAL_NAMES } from "../../lib/choices.js";
import { agentName, count, withCondition } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { here, href, useParams } from "../../lib/router.js";
import { AGENT_CALLS } from "../calls.js";
import { OutcomesOfGoal } from "../outcomes/figures.js";
import { CorrectedStat } from "../review/summary.js";
import { CompletionChart, CompletionStat, NO_VERDICTS } from "./completion.js";

const GOAL = gql`query Goal($id: ID!, $name: String!, $filter: SessionFilter) {
  agent(id: $id) {
    id name goals { name description when }
    goalRate(name: $name, filter: $filter) { description when ...Totals days { day ...Totals } }
  }
  measure(measure: { goalName: $name }) { notApplicableCount(agentId: $id, filter: $filter) }
}`;
const NOT_APPLICABLE = gql`query NotApplicable($id: ID!, $name: String!, $filter: SessionFilter, $after: String) {
  measure(measure: { goalName: $name }) {
    sessions(outcome: NOT_APPLICABLE, agentId: $id, filter: $filter, first: 25, after: $after) {
      nodes { ...CallRow goals { name notApplicable { reasoning judgeModel } } }
      pageInfo { ...More }
    }
  }
}`;
const DECLARING = gql`query CallsWithGoal($id: ID!, $filter: SessionFilter) {
  agent(id: $id) { statusCounts(filter: $filter) { total } }
}`;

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

function NotApplicable({ id, name, filter, actions }) {
  const query = useQuery(NOT_APPLICABLE, { id, name, filter, after: useParams().after });
  const why = remarkColumn("Why it did not apply", (call) => {
    const finding = call.goals.find((goal) => goal.name === name)?.notApplicable;
    return { text: finding?.reasoning, model: finding?.judgeModel };
  });
  return html`
    <${Card} flush title="Calls where it did not apply" actions=${actions}>
      <${Loaded} query=${query}>
        ${({ measure }) => html`
          <${CallTable} page=${measure.sessions} cite=${goalCite(name)} main=${why} />
        `}
      <//>
    <//>
  `;
}

function Failures({ id, name, filter, actions }) {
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
    <${Card} flush title="Latest failures" actions=${actions}>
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
  const { outcome } = useParams();
  const query = useQuery(GOAL, { id, name, filter });
  const agent = query.data?.agent;
  const own = agent?.goals.find((goal) => goal.name === name);
  const mayNotExist = !!agent && !agent.goalRate && !own;
  const declared = useQuery(GOAL_NAMES, { id }, { skip: !mayNotExist }).data?.agent?.goalNames;
  if (agent === null)
    return html`
      <${NotFound} what="agent" />
    `;
  if (mayNotExist && declared && !declared.includes(name))
    return html`
      <${NotFound} what="goal" />
    `;
  const goal = agent?.goalRate ?? { ...NO_VERDICTS, ...own };
  const skipped = query.data?.measure.notApplicableCount ?? 0;
  const listsSkipped = skipped > 0 && (outcome === "NOT_APPLICABLE" || !agent.goalRate);
  const choice =
    skipped > 0 &&
    agent.goalRate &&
    html`
      <${Filter} name="outcome" label="Show" blank="Unmet" options=${[["NOT_APPLICABLE", "Not applicable"]]} />
    `;
  const calls = html`
    <${listsSkipped ? NotApplicable : Failures} id=${id} name=${name} filter=${filter} actions=${choice} />
  `;
  const trail = [
    ["Agents", ["agents"]],
    [agentName(agent ?? { id }), ["agents", id, "goals"]],
  ];
  return html`
    <${Page}
      title=${name}
      trail=${trail}
      about=${withCondition(goal.description, goal.when)}
      actions=${html`
        <${Button} needs="EDIT" icon="alerts" href=${href(["alerts", "new"], { agent: id, goal: name })}>Alert me<//>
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
              ${
                skipped > 0 &&
                html`
                  <${Stat}
                    label="Not applicable"
                    value=${count(skipped)}
                    note="Calls that are in no rate"
                    link=${here({ outcome: "NOT_APPLICABLE", after: null })}
                  />
                `
              }
            <//>
            <${Card} title="Completion rate by day"><${CompletionChart} days=${goal.days} /><//>
          </div>
        `}
      <//>
      ${
        agent?.goalRate === null
          ? listsSkipped
            ? calls
            : html`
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
              <${OutcomesOfGoal} name=${name} filters=${filters} />
              ${calls}
            `
      }
    <//>
  `;
}
