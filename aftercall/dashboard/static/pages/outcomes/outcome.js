/** The outcomes that share one name. */
import { CallTable } from "../../components/calls.js";
import { DayChart } from "../../components/chart.js";
import { Button } from "../../components/controls.js";
import { DialogButton } from "../../components/dialog.js";
import { Filter, FilterBar, oneOf, scopedHref, useFilters } from "../../components/filters.js";
import { Card, NotFound, Page, Stat, Stats } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { Breakdown } from "../../dimensions/breakdown.js";
import { gql } from "../../lib/api.js";
import { count, decimal, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { here, href, useParams } from "../../lib/router.js";
import { DeclareDialog } from "./declare.js";
import { describe, formatOf, GoalLinks } from "./figures.js";

const OUTCOME = gql`query Outcome($name: String!, $agentId: ID, $filter: SessionFilter) {
  outcome(name: $name) {
    ...OutcomeSetup
    measure {
      low high byGoal(agentId: $agentId, filter: $filter) { ...Link }
      summary(agentId: $agentId, filter: $filter) { count mean days { day count mean } }
    }
  }
}`;
const CALLS = gql`query OutcomeCalls(
  $name: String!, $show: CallOutcome!, $agentId: ID, $filter: SessionFilter, $after: String
) {
  measure(measure: { outcomeName: $name }) {
    sessions(outcome: $show, agentId: $agentId, filter: $filter, first: 25, after: $after) {
      nodes { ...CallRow agent { id name } outcomes { name value } }
      pageInfo { ...More }
    }
  }
}`;

const SHOWN = [
  ["GOOD", "Better"],
  ["BAD", "Worse"],
  ["UNJUDGED", "Not counted"],
];

const Declare = ({ outcome, suggested, ...button }) => html`
  <${DialogButton}
    dialog=${(close) => html`
      <${DeclareDialog} outcome=${outcome} suggested=${suggested} onClose=${close} />
    `}
    ...${button}
  />
`;

function Warnings({ outcome }) {
  const suggestion = html`
    <${Declare} suggested outcome=${outcome}>Count silence as no<//>
  `;
  return html`
    ${
      outcome.onlyYes &&
      html`
        <${Notice} tone="warn" action=${suggestion}>
          Every value is yes. If only successes are sent, this rate will always be 100%.
        <//>
      `
    }
    ${
      outcome.outOfRange &&
      html`
        <${Notice}>Some values are outside the declared range. Each counts as the nearer end.<//>
      `
    }
  `;
}

function Figures({ outcome, agentId }) {
  const { isRate, low, high, summary, byGoal } = outcome.measure;
  const [format, label] = [formatOf(outcome), isRate ? "Rate" : "Mean"];
  const series = { label, days: summary.days, valueOf: (day) => day.mean, note: (day) => plural(day.count, "call") };
  const links = byGoal.map((link) => ({
    name: link.goalName,
    outcome,
    link,
    href: agentId && scopedHref(["agents", agentId, "goals", link.goalName]),
  }));
  const counted = outcome.noAfterHours == null ? "Those that have a value" : "Those whose wait is over";
  return html`
    <${Warnings} outcome=${outcome} />
    <div class="columns lead">
      <${Stats}>
        <${Stat} label=${label} value=${format(summary.mean)} note=${isRate ? "Yes, of the calls that count" : null} />
        <${Stat}
          label="Calls that count"
          value=${count(summary.count)}
          note=${counted}
          link=${summary.count > 0 && here({ show: null, after: null })}
        />
      <//>
      <${Card} title="${label} by day">
        <${DayChart}
          label="${label} by day"
          blank="No call in this range has a value."
          series=${[series]}
          format=${format}
          scale=${isRate ? undefined : [low, high]}
        />
      <//>
    </div>
    <${GoalLinks} title="Goal" rows=${links} />
  `;
}

function Calls({ outcome: { name, measure, higherIsBetter }, filters: { agentId, filter } }) {
  const { show = "", after } = useParams();
  const [yes, no] = higherIsBetter ? ["GOOD", "BAD"] : ["BAD", "GOOD"];
  const options = measure.isRate ? [[yes, "Yes"], [no, "No"], SHOWN[2]] : SHOWN;
  const chosen = oneOf(options)(show);
  const query = useQuery(CALLS, { name, show: chosen ?? "JUDGED", agentId, filter, after });
  function cell(call) {
    const value = call.outcomes.find((held) => held.name === name)?.value;
    return value == null ? "None came" : measure.isRate ? (value ? "Yes" : "No") : decimal(value);
  }
  const choice = html`
    <${Filter} name="show" label="Show" value=${chosen} blank="All that count" options=${options} />
  `;
  return html`
    <${Card} flush title="Calls" actions=${choice}>
      <${Loaded} query=${query}>
        ${({ measure }) => html`
          <${CallTable} page=${measure.sessions} withAgent=${!agentId} main=${{ title: "Value", kind: "fill", cell }} />
        `}
      <//>
    <//>
  `;
}

export function OutcomePage({ name }) {
  const filters = useFilters({ also: ["agent"] });
  const { agentId, filter } = filters;
  const query = useQuery(OUTCOME, { name, agentId, filter });
  const outcome = query.data?.outcome;
  if (outcome === null)
    return html`
      <${NotFound} what="outcome" />
    `;
  // The list below shows each call's value, but cannot be narrowed to one ending.
  const callsHref = (params, agent = agentId) =>
    params.ending ? filters.callsHref(params) : here({ ...params, agent, show: null, after: null });
  const actions =
    outcome &&
    html`
      <${Button} needs="EDIT" icon="alerts" href=${href(["alerts", "new"], { outcome: name, agent: agentId })}>Alert me<//>
      <${Declare} icon="edit" outcome=${outcome}>Edit meaning<//>
    `;
  return html`
    <${Page} title=${name} trail=${[["Outcomes", ["outcomes"]]]} about=${outcome && describe(outcome)} actions=${actions}>
      <${FilterBar} filters=${filters} />
      <${Loaded} query=${query}>
        ${() => html`
          <${Figures} outcome=${outcome} agentId=${agentId} />
          <${Breakdown}
            measure=${{ outcomeName: name }}
            filters=${filters}
            label=${outcome.measure.isRate ? "Rate" : "Mean"}
            format=${formatOf(outcome)}
            callsHref=${callsHref}
          />
          <${Calls} outcome=${outcome} filters=${filters} />
        `}
      <//>
    <//>
  `;
}
