/** How a row's figures and verdict read, wherever they are shown. */
import { Chip } from "../../components/chips.js";
import { gql } from "../../lib/api.js";
import { fixed, percent, signed } from "../../lib/format.js";
import { UNITS } from "../../lib/metrics.js";
import { html } from "../../lib/preact.js";

gql`fragment Standing on ExperimentResult { name verdict sinceChange summary caveats }`;

/** As in the API's sentences, a score has about three digits across its scale. */
const places = ({ low, high }) => Math.max(0, 2 - Math.floor(Math.log10((high - low) / 2)));

/** Rounding first keeps an exact half, such as 28.75, from becoming 28.749999. */
export const inShownUnits = ({ isRate }, value) => +(isRate ? 100 * value : value).toPrecision(12);

export function valueText(measure, value) {
  if (measure.unit) return UNITS[measure.unit](value);
  return measure.isRate ? percent(value) : fixed(value, places(measure));
}

export function gapText(measure, gap) {
  if (measure.unit && gap) return (gap < 0 ? "−" : "+") + valueText(measure, Math.abs(gap));
  return signed(inShownUnits(measure, gap), measure.isRate ? 1 : places(measure));
}

export const lossText = (measure, loss) =>
  measure.isRate ? `${fixed(inShownUnits(measure, loss), 1)} points` : valueText(measure, loss);

export const hasWinner = (row) => row.verdict.endsWith("_WINS");
export const hasCaveats = (row) => row.caveats.length > 0;

/** Only a lead that was found side by side, with no caveat, is green. */
export const toneOf = (row) => hasWinner(row) && (row.sinceChange ? "info" : hasCaveats(row) ? "warn" : "good");

const OTHERS = {
  WINNER_WITHHELD: { text: "Winner withheld", tone: "warn" },
  NO_CLEAR_DIFFERENCE: { text: "No clear difference" },
  NEEDS_CALLS: { text: "Needs more calls" },
};
export const WITHOUT_WINNER = Object.keys(OTHERS);

export function verdictLook(row, experiment) {
  if (!hasWinner(row)) return OTHERS[row.verdict];
  const tone = toneOf(row);
  if (row.sinceChange)
    return { tone, icon: "clock", text: `${row.sinceChange === "HIGHER" ? "Higher" : "Lower"} since the change` };
  const label = experiment[`arm${row.verdict[0]}`].label;
  return tone === "good"
    ? { tone, icon: "check", label, text: "is ahead" }
    : { tone, icon: "warning", label, text: "is ahead, with caveats" };
}

/** A long label is cut short, and the verdict after it never is. */
export const VerdictChip = ({ look: { label, text, ...look }, title }) => html`
  <${Chip} ...${look} title=${title}>
    <span class="labelled">
      ${
        label &&
        html`
          <span>${label}</span>
          ${" "}
        `
      }
      <span class="whole">${text}</span>
    </span>
  <//>
`;
