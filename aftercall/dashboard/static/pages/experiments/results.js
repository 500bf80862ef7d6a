/** The results table. One row is chosen, and is explained below it. */
import { Chip } from "../../components/chips.js";
import { width } from "../../components/graphics.js";
import { Card } from "../../components/page.js";
import { Empty } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { count, percent } from "../../lib/format.js";
import { classes, html } from "../../lib/preact.js";
import { here, useParams } from "../../lib/router.js";
import { KINDS, MonitorState } from "../monitors/check.js";
import { ArmCalls, NO_ROW } from "./arm-calls.js";
import { RowDetails } from "./row.js";
import { gapText, hasCaveats, hasWinner, toneOf, valueText, VerdictChip, verdictLook } from "./verdict.js";

gql`fragment Cell on ArmResult { value eligible judged coverage notApplicable applicableShare days { day value judged } }`;
gql`fragment Result on ExperimentResult {
  ...Standing key kind isPrimary higherIsBetter measure { isRate unit low high }
  monitor { id kind revision scaleMin scaleMax enabled archived } armA { ...Cell } armB { ...Cell }
  gap interval { low high } worstLoss pValue withheld { reason dimension } explanation definitionChange
}`;

// As in the API's own sentences, a winner's p-value never rounds up to the threshold that it passed.
const pText = (p) => (p < 0.001 ? "p < 0.001" : p < 0.05 && p >= 0.0495 ? "p < 0.05" : `p = ${p.toFixed(3)}`);

export const ArmName = ({ side, label }) => html`
  <span class="arm">
    <b class="arm-${side.toLowerCase()}">${side}</b>
    ${
      label !== side &&
      html`
        <span title=${label}>${label}</span>
      `
    }
  </span>
`;

function Cell({ row, side }) {
  const { value, judged, coverage, applicableShare } = row[`arm${side}`];
  const calls = (outcome) => here({ row: row.id, arm: side === "A" ? "A" : null, outcome, after: null });
  return html`
    <span class=${classes("titled cell", row.verdict === `${side}_WINS` && toneOf(row) === "good" && "winner")}>
      <strong>${valueText(row.measure, value)}</strong>
      <small><a href=${calls("JUDGED")} tabindex="-1">${count(judged)} ${row.measure.unit ? "measured" : "judged"}</a></small>
      <small><a href=${calls("UNJUDGED")} tabindex="-1" title="List the rest">${percent(coverage)} coverage</a></small>
      ${
        row.armA.notApplicable + row.armB.notApplicable > 0 &&
        html`
          <small>
            <a href=${calls("NOT_APPLICABLE")} tabindex="-1" title="List the rest">applies to ${percent(applicableShare)}</a>
          </small>
        `
      }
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
  const range = `${gapText(row.measure, low)} to ${gapText(row.measure, high)}`;
  return html`
    <span class=${classes("interval", toneOf(row) && `decided-${toneOf(row)}`)}>
      <span>
        <strong>${gapText(row.measure, row.gap)}${row.measure.isRate && " pts"}</strong>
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
  const look = row.verdict === "NEEDS_CALLS" ? { text: row.summary } : verdictLook(row, experiment);
  const notes = [row.pValue != null && pText(row.pValue), !hasWinner(row) && hasCaveats(row) && "with caveats"];
  return html`
    <span class="titled">
      <span><${VerdictChip} look=${look} title=${row.summary} /></span>
      <small>${notes.filter(Boolean).join(", ")}</small>
    </span>
  `;
}

function Name({ row, hasPrimary }) {
  const role = hasPrimary && (row.isPrimary ? "Primary" : "Guard");
  const notes = [role, KINDS[row.kind], `${row.higherIsBetter ? "higher" : "lower"} is better`];
  return html`
    <${Titled} title=${row.name} note=${notes.filter(Boolean).join(" · ")} />
    <span class="chips">
      ${
        row.monitor &&
        html`
          <${MonitorState} monitor=${row.monitor} />
        `
      }
      ${
        row.definitionChange &&
        html`
          <${Chip} icon="edit" title=${row.definitionChange}>Definition changed<//>
        `
      }
    </span>
  `;
}

export function Results({ experiment }) {
  const params = useParams();
  const rows = experiment.results.map((row) => ({ ...row, id: row.monitor?.id ?? row.key }));
  const usual = rows.find((row) => row.isPrimary) ?? rows.find(hasWinner) ?? rows[0];
  const chosen = params.row === NO_ROW ? null : (rows.find(({ id }) => id === params.row) ?? usual);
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
        <${Name} row=${row} hasPrimary=${!!experiment.advice} />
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
    ${
      params.row === NO_ROW &&
      html`
        <${ArmCalls} experiment=${experiment} />
      `
    }
  `;
}
