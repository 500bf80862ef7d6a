/** One measure of an experiment: what its verdict means, its days, and the calls behind it. */
import { CallTable, goalCite, wentWrongColumn } from "../../components/calls.js";
import { DayChart } from "../../components/chart.js";
import { Button, Field, Input } from "../../components/controls.js";
import { Filter } from "../../components/filters.js";
import { Card } from "../../components/page.js";
import { Reasons } from "../../components/reasons.js";
import { Rejudge } from "../../components/rejudge.js";
import { Empty, Failure, Loaded, Notice } from "../../components/states.js";
import { gql, request } from "../../lib/api.js";
import { count, percent, score } from "../../lib/format.js";
import { html, useState } from "../../lib/preact.js";
import { useAction, useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";
import { ALL_CALLS } from "../calls.js";
import { MonitorCalls, outcomes } from "../monitors/calls.js";

const PLAN = gql`query Plan($id: ID!, $gap: Float!) {
  experiment(id: $id) { results { name monitor { id } plan(gap: $gap) { summary } } }
}`;

/** The `SessionFilter` of an arm's calls. */
const armFilter = (experiment, side) => ({
  startedFrom: experiment.startsAt,
  startedBefore: experiment.endsAt,
  promptVersionIds: experiment[`arm${side}`].promptVersions.map(({ id }) => id),
  simulated: false,
});

function Planner({ experiment, row }) {
  const isScore = row.kind === "SCORE";
  const [gap, setGap] = useState(isScore ? (row.monitor.scaleMax - row.monitor.scaleMin) / 10 : 5);
  const [plan, setPlan] = useState(null);
  const { run, busy, error } = useAction();
  function ask(event) {
    event.preventDefault();
    run(async () => {
      const { results } = (await request(PLAN, { id: experiment.id, gap: isScore ? +gap : gap / 100 })).experiment;
      setPlan(results.find(({ name, monitor }) => name === row.name && monitor?.id === row.monitor?.id).plan);
    });
  }
  return html`
    <form class="stack" onSubmit=${ask}>
      <${Field} group label="How many more calls?">
        <div class="row">
          <label class="row muted">
            To find a gap of${" "}
            <${Input} class="short" type="number" min="0" step="any" required value=${gap} onChange=${setGap} />
            ${!isScore && "points"}
          </label>
          <${Button} type="submit" busy=${busy}>Estimate<//>
        </div>
      <//>
      <${Failure} error=${error} />
      ${
        plan &&
        html`
          <p role="status">${plan.summary}</p>
        `
      }
    </form>
  `;
}

const NO_CALLS = html`
  <${Empty} title="No such calls in this arm" />
`;

function GoalCalls({ name, filter }) {
  const { outcome, after } = useParams();
  const goalMet = outcome === "GOOD";
  const query = useQuery(ALL_CALLS, { filter: { ...filter, goalName: name, goalMet }, after, first: 10 });
  return html`
    <${Loaded} query=${query}>
      ${({ sessions }) => html`
        <${CallTable}
          page=${sessions}
          cite=${goalCite(name)}
          main=${goalMet ? undefined : wentWrongColumn(name)}
          empty=${NO_CALLS}
        />
      `}
    <//>
  `;
}

function Calls({ experiment, row }) {
  const filter = armFilter(experiment, useParams().arm === "A" ? "A" : "B");
  const { bad, others } = outcomes(row.kind);
  const filters = html`
    <${Filter} name="arm" label="Arm" blank=${experiment.armB.label} options=${[["A", experiment.armA.label]]} />
    <${Filter} name="outcome" label="Outcome" blank=${bad} options=${row.monitor ? others : others.slice(0, 1)} />
  `;
  return html`
    <${Card} flush title="Calls behind ${row.name}" actions=${filters}>
      ${
        row.monitor
          ? html`
              <${MonitorCalls} monitor=${row.monitor} filter=${filter} first=${10} empty=${NO_CALLS} />
            `
          : html`
              <${GoalCalls} name=${row.name} filter=${filter} />
            `
      }
    <//>
  `;
}

export function RowDetails({ experiment, row }) {
  const scale = row.kind === "SCORE" ? [row.monitor.scaleMin, row.monitor.scaleMax] : undefined;
  const scope = {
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
        ${row.caveats.map(
          (caveat) => html`
            <${Notice} tone="warn">${caveat}<//>
          `,
        )}
        ${
          ["NEEDS_CALLS", "NO_CLEAR_DIFFERENCE"].includes(row.verdict) &&
          html`
            <${Planner} experiment=${experiment} row=${row} />
          `
        }
        ${
          row.verdict === "WINNER_WITHHELD" &&
          row.kind !== "RULE" &&
          html`
            <div><${Rejudge} scope=${scope} /></div>
          `
        }
      <//>
      <${Card} title="By day">
        <${DayChart} label="${row.name} by day" series=${series} scale=${scale} format=${scale ? score : percent} />
      <//>
    </div>
    ${
      ["GOAL", "FLAG"].includes(row.kind) &&
      html`
        <${Reasons} scope=${scope} />
      `
    }
    <${Calls} key=${experiment.latestRun?.status} experiment=${experiment} row=${row} />
  `;
}
