/** The results table. One row is chosen, and is explained below it. */
import { Chip } from "../../components/chips.js";
import { width } from "../../components/graphics.js";
import { Card } from "../../components/page.js";
import { Empty } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { count, percent, score, signed } from "../../lib/format.js";
import { classes, html } from "../../lib/preact.js";
import { here, useParams } from "../../lib/router.js";
import { KINDS } from "../monitors/check.js";
import { RowDetails } from "./row.js";

gql`fragment Cell on ArmResult { value judged coverage days { day value judged } }`;
gql`fragment Result on ExperimentResult {
  name kind higherIsBetter monitor { id kind scaleMin scaleMax } armA { ...Cell } armB { ...Cell }
  gap interval { low high } pValue verdict summary explanation caveats
}`;

const isScore = (row) => row.kind === "SCORE";
const hasWinner = (row) => row.verdict.endsWith("_WINS");
const gapText = (row, gap) => (isScore(row) ? signed(gap, 2) : signed(100 * gap, 1));
// As in the API's own sentences, a winner's p-value never rounds up to the threshold that it passed.
const pText = (p) => (p < 0.001 ? "p < 0.001" : p < 0.05 && p >= 0.0495 ? "p < 0.05" : `p = ${p.toFixed(3)}`);

export const ArmName = ({ side, label }) => html`
  <span class="arm">
    <b class="arm-${side.toLowerCase()}">${side}</b>
    ${
      label !== side &&
      html`
        <span>${label}</span>
      `
    }
  </span>
`;

function Cell({ row, side }) {
  const { value, judged, coverage } = row[`arm${side}`];
  return html`
    <span class=${classes("titled cell", row.verdict === `${side}_WINS` && "winner")}>
      <strong>${(isScore(row) ? score : percent)(value)}</strong>
      <small>${count(judged)} judged</small>
      <small>${percent(coverage)} coverage</small>
    </span>
  `;
}

/** The gap and its interval, on an axis with "no difference" in the middle. */
function Interval({ row }) {
  if (!row.interval)
    return html`
      <span class="muted">–</span>
    `;
  const { low, high } = row.interval;
  const reach = 2.2 * Math.max(Math.abs(low), Math.abs(high), Math.abs(row.gap), Number.EPSILON);
  const at = (value) => width(0.5 + value / reach);
  const range = `${gapText(row, low)} to ${gapText(row, high)}`;
  return html`
    <span class=${classes("interval", hasWinner(row) && "decided")}>
      <span>
        <strong>${gapText(row, row.gap)}${!isScore(row) && " pts"}</strong>
        <small>${range}</small>
      </span>
      <span class="interval-axis" role="img" aria-label="95% interval: ${range}">
        <i style=${{ left: at(low), width: width((high - low) / reach) }} />
        <b style=${{ left: at(row.gap) }} />
      </span>
    </span>
  `;
}

function Verdict({ row, experiment }) {
  const winner = hasWinner(row) && experiment[`arm${row.verdict[0]}`].label;
  const isWithheld = row.verdict === "WINNER_WITHHELD";
  const chip = winner
    ? html`
        <${Chip} tone="good" icon="check" title=${row.summary}>${winner} is ahead<//>
      `
    : html`
        <${Chip} tone=${isWithheld && "warn"} title=${row.summary}>${isWithheld ? "Winner withheld" : row.summary}<//>
      `;
  const notes = [row.pValue != null && pText(row.pValue), row.caveats.length > 0 && "with caveats"];
  return html`
    <span class="titled">
      <span>${chip}</span>
      <small>${notes.filter(Boolean).join(", ")}</small>
    </span>
  `;
}

export function Results({ experiment }) {
  const params = useParams();
  const rows = experiment.results.map((row) => ({ ...row, id: row.monitor?.id ?? `goal:${row.name}` }));
  const chosen = rows.find(({ id }) => id === params.row) ?? rows.find(hasWinner) ?? rows[0];
  const arm = (side) => ({
    title: html`
      <${ArmName} side=${side} label=${experiment[`arm${side}`].label} />
    `,
    cell: (row) => html`
      <${Cell} row=${row} side=${side} />
    `,
  });
  const columns = [
    {
      title: "Measure",
      kind: "fill",
      cell: (row) => html`
        <${Titled} title=${row.name} note="${KINDS[row.kind]} · ${row.higherIsBetter ? "higher" : "lower"} is better" />
      `,
    },
    arm("A"),
    arm("B"),
    {
      title: "B minus A, with 95% interval",
      cell: (row) => html`
        <${Interval} row=${row} />
      `,
    },
    {
      title: "Verdict",
      cell: (row) => html`
        <${Verdict} row=${row} experiment=${experiment} />
      `,
    },
  ];
  const empty = html`
    <${Empty} icon="experiments" title="Nothing to compare yet">Edit the experiment to add goals or monitors.<//>
  `;
  return html`
    <${Card} flush title="Results" about="Rates divide by judged calls. The test holds however often you look.">
      <div class="results">
        <${Table}
          label="Results"
          rows=${rows}
          columns=${columns}
          current=${chosen?.id}
          empty=${empty}
          link=${({ id }) => here({ row: id, outcome: null, after: null })}
        />
      </div>
    <//>
    ${
      chosen &&
      html`
        <${RowDetails} key=${chosen.id} experiment=${experiment} row=${chosen} />
      `
    }
  `;
}
