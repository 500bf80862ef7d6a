/** The line that an experiment with a primary row opens with. */
import { Notice } from "../../components/states.js";
import { html } from "../../lib/preact.js";
import { lossText, toneOf } from "./verdict.js";

export function decisionLook({ armA, armB, status }, decision, primary) {
  if (decision === "KEEP_A") return { icon: "minus", label: `Keep ${armA.label}` };
  if (decision === "TRADE_OFF") return { icon: "warning", tone: "warn", text: "A trade-off" };
  if (decision === "WAIT") return { icon: "clock", text: status === "RUNNING" ? "Wait" : "Undecided" };
  const look = { tone: toneOf(primary), label: `Adopt ${armB.label}` };
  if (look.tone === "good") return { ...look, icon: "check" };
  return { ...look, icon: "warning", text: primary.sinceChange ? "(before and after)" : "(with caveats)" };
}

function worstCase({ measure, worstLoss }) {
  if (worstLoss == null) return "too few calls to say how much worse B could be";
  return worstLoss ? `B could be up to ${lossText(measure, worstLoss)} worse` : "B is no worse";
}

export function Decision({ experiment }) {
  const { advice, results } = experiment;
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
                  <li>${row.name}: ${worstCase(row)}.</li>
                `,
              )}
            </ul>
          `
        }
      <//>
    </section>
  `;
}
