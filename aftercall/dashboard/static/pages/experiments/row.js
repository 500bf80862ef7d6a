/** One measure of an experiment: what its verdict means, its days, and the calls behind it. */
import { CallTable, goalCite, monitorCite, wentWrongColumn } from "../../components/calls.js";
import { DayChart } from "../../components/chart.js";
import { Button } from "../../components/controls.js";
import { Filter } from "../../components/filters.js";
import { Card } from "../../components/page.js";
import { Reasons } from "../../components/reasons.js";
import { Rejudge } from "../../components/rejudge.js";
import { Empty, Loaded, Notice } from "../../components/states.js";
import { MarkAsChange } from "../../dimensions/mark-as-change.js";
import { gql } from "../../lib/api.js";
import { count, percent } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";
import { outcomes, verdictColumn } from "../monitors/calls.js";
import { Planner } from "./planner.js";
import { valueText } from "./verdict.js";

gql`fragment CallsOfArm on Arm {
  sessions(row: $key, outcome: $outcome, first: 10, after: $after) { ...CallPage nodes { ...MonitoredCall } }
}`;
const CALLS = gql`query RowCalls($id: ID!, $key: ID!, $isA: Boolean!, $outcome: CallOutcome!, $after: String) {
  experiment(id: $id) { armA @include(if: $isA) { ...CallsOfArm } armB @skip(if: $isA) { ...CallsOfArm } }
}`;

function Calls({ experiment, row }) {
  const params = useParams();
  const { bad, others } = outcomes(row.kind, row.armA.notApplicable + row.armB.notApplicable > 0);
  const outcome = others.find(([value]) => value === params.outcome)?.[0] ?? "BAD";
  const isA = params.arm === "A";
  const query = useQuery(CALLS, { id: experiment.id, key: row.key, isA, outcome, after: params.after });
  const filters = html`
    <${Filter} name="arm" label="Arm" blank=${experiment.armB.label} options=${[["A", experiment.armA.label]]} />
    <${Filter} name="outcome" label="Outcome" blank=${bad} options=${others} />
  `;
  const isUnmetGoal = row.kind === "GOAL" && outcome === "BAD";
  const isUnjudged = !row[isA ? "armA" : "armB"].judged && outcome !== "UNJUDGED";
  const empty = html`
    <${Empty} title=${isUnjudged ? "No call of this arm has been judged" : "No such calls in this arm"} />
  `;
  return html`
    <${Card} flush title="Calls behind ${row.name}" actions=${filters}>
      <${Loaded} query=${query}>
        ${({ experiment: found }) =>
          found &&
          html`
            <${CallTable}
              page=${(found.armA ?? found.armB).sessions}
              withAgent=${!!row.monitor}
              cite=${row.monitor ? monitorCite(row.monitor.id) : goalCite(row.name)}
              main=${row.monitor ? verdictColumn(row.monitor, outcome) : isUnmetGoal ? wentWrongColumn(row.name) : undefined}
              empty=${empty}
            />
          `}
      <//>
    <//>
  `;
}

/** What can be done about a row that has no winner. */
function Remedy({ experiment, row, scope }) {
  const reason = row.withheld?.reason;
  if (["NEEDS_CALLS", "NO_CLEAR_DIFFERENCE"].includes(row.verdict))
    return html`
      <${Planner} experiment=${experiment} row=${row} />
    `;
  if (reason === "DIFFERENT_AGENTS")
    return html`
      <div><${Button} needs="EDIT" icon="edit" href=${href(["experiments", experiment.id, "edit"])}>Edit the setup<//></div>
    `;
  if (reason === "DIMENSION_MIX")
    return html`
      <${MarkAsChange} experiment=${experiment} dimension=${row.withheld.dimension} />
    `;
  const judgeMayExplain = ["NO_SHARED_JUDGE", "CALL_MIX"].includes(reason);
  return (
    scope &&
    judgeMayExplain &&
    ["GOAL", "FLAG", "SCORE"].includes(row.kind) &&
    html`
      <div><${Rejudge} scope=${scope} /></div>
    `
  );
}

export function RowDetails({ experiment, row }) {
  const { measure } = row;
  const scale = measure.isRate || measure.unit ? undefined : [measure.low, measure.high];
  const format = measure.isRate ? percent : (value) => valueText(measure, value);
  // Reasons and re-judging use today's definition, so they would say nothing of a row that keeps an earlier one.
  const keepsEarlier = experiment.endsAt && row.definitionChange;
  const scope = !keepsEarlier && {
    experimentId: experiment.id,
    ...(row.monitor ? { monitorId: row.monitor.id } : { goalName: row.name }),
  };
  const series = ["A", "B"].map((side) => ({
    label: experiment[`arm${side}`].label,
    tone: `arm-${side.toLowerCase()}`,
    days: row[`arm${side}`].days,
    valueOf: (day) => day.value,
    note: (day) => `${count(day.judged)} judged`,
  }));
  return html`
    <div class="columns">
      <${Card} title="What it means for ${row.name}">
        <p><strong>${row.summary}</strong></p>
        <p class="muted">${row.explanation}</p>
        ${[row.definitionChange, ...row.caveats].filter(Boolean).map(
          (caveat) => html`
            <${Notice} tone="warn">${caveat}<//>
          `,
        )}
        <${Remedy} experiment=${experiment} row=${row} scope=${scope} />
      <//>
      <${Card} title="By day">
        <${DayChart} label="${row.name} by day" series=${series} scale=${scale} format=${format} tick=${measure.unit && format} />
      <//>
    </div>
    ${
      scope &&
      ["GOAL", "FLAG"].includes(row.kind) &&
      html`
        <${Reasons} scope=${scope} />
      `
    }
    <${Calls} experiment=${experiment} row=${row} />
  `;
}
