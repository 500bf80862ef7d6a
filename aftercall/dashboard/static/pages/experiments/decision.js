/** The line that an experiment with a primary row opens with. */
import { Notice } from "../../components/states.js";
import { html } from "../../lib/preact.js";
import { lossText, toneOf } from "./verdict.js";

const LOOKS = {
  ADOPT_B: ({ armB }) => ({ icon: "check", text: `Adopt ${armB.label}` }),
  KEEP_A: ({ armA }) => ({ icon: "minus", text: `Keep ${armA.label}` }),
  TRADE_OFF: () => ({ icon: "warning", text: "A trade-off" }),
  WAIT: ({ status }) => ({ icon: "clock", text: status === "RUNNING" ? "Wait" : "Undecided" }),
};

export function decisionLook(experiment, decision, primary) {
  const tone = { ADOPT_B: toneOf(primary), TRADE_OFF: "warn" }[decision];
  const { icon, text } = LOOKS[decision](experiment);
  if (decision !== "ADOPT_B" || tone === "good") return { icon, text, tone };
  return { icon: "warning", label: text, text: primary.sinceChange ? "(before and after)" : "(with caveats)", tone };
}

function worstCase({ measure, worstLoss }, label) {
  if (worstLoss == null) return "too few calls to say how much worse it could be";
  return worstLoss ? `${label} could be up to ${lossText(measure, worstLoss)} worse` : `${label} is no worse`;
}

export function Decision({ experiment }) {
  const { advice, results, armB } = experiment;
  if (!advice) return null;
  const primary = results.find((row) => row.isPrimary);
  const guards = results.filter((row) => !row.isPrimary);
  const { tone, icon } = decisionLook(experiment, advice.decision, primary);
  return html`
    <section class="decision" aria-label="Decision">
      <${Notice} tone=${tone} icon=${icon}>
        <p><strong>${advice.summary}</strong></p>
        ${primary.caveats.map(
          (caveat) => html`
            <p>${caveat}</p>
          `,
        )}
        ${
          guards.length > 0 &&
          html`
            <ul aria-label="Guards">
              ${guards.map(
                (row) => html`
                  <li>${row.name}: ${worstCase(row, armB.label)}.</li>
                `,
              )}
            </ul>
          `
        }
      <//>
    </section>
  `;
}
