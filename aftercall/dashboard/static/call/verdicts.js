/** What the judge, the rules and the agent itself concluded about a call. */
import { goalCite, monitorCite } from "../components/calls.js";
import { Ago, Chip, goalLook, LookChip, NOT_APPLICABLE, ScriptedChip } from "../components/chips.js";
import { gql } from "../lib/api.js";
import { decimal, withCondition } from "../lib/format.js";
import { classes, html } from "../lib/preact.js";
import { CallOutcomes } from "./outcomes.js";
import { Review } from "./review.js";
import { showTurn } from "./transcript.js";

gql`fragment Evidence on Verdict { reasoning turns judgeModel judgedAt shortened }`;
gql`fragment Reviewed on Review { value agrees note outdated }`;
gql`fragment Verdicts on Session {
  goals {
    name description when source notApplicable { ...Evidence }
    verdict { ...Evidence met whatWentWrong reviewVersion review { ...Reviewed } }
  }
  monitorVerdicts {
    ...Evidence monitorId revision value reviewVersion review { ...Reviewed }
    monitor { name kind revision revisions { revision scaleMin scaleMax } }
  }
  evaluations { kind name verdict reasoning }
  outcomes { name value at }
}`;

export function monitorLook(monitor, value) {
  if (value == null) return monitor && monitor.kind !== "RULE" ? NOT_APPLICABLE : { text: "Not measured", icon: "minus" };
  if (!monitor) return { text: decimal(value) };
  if (monitor.kind === "SCORE") return { text: `${decimal(value)} of ${decimal(monitor.scaleMax)}`, tone: "info" };
  return value ? { text: "Flagged", icon: "flag", tone: "bad" } : { text: "Clear", icon: "check", tone: "good" };
}

/** A score is read on the scale that it was given on, which a later revision may have changed. */
function withItsScale({ monitor, ...verdict }) {
  const { scaleMin, scaleMax } = monitor?.revisions.find(({ revision }) => revision === verdict.revision) ?? {};
  return { ...verdict, monitor: monitor && { ...monitor, scaleMin, scaleMax } };
}

/** Goals and monitors in one shape. */
export const findings = (call) => [
  ...call.goals.map(({ name, description, when, source, verdict, notApplicable }) => ({
    id: goalCite(name),
    group: "Goals",
    name,
    description: (when || description !== name) && withCondition(description, when),
    note: source === "AGENT" && "Set on the agent",
    look: notApplicable ? NOT_APPLICABLE : goalLook(verdict?.met),
    lookOf: goalLook,
    subject: { goalName: name },
    value: verdict && +verdict.met,
    verdict: verdict ?? notApplicable,
  })),
  ...call.monitorVerdicts.map(withItsScale).map(({ monitor, ...verdict }) => ({
    id: monitorCite(verdict.monitorId),
    group: "Monitors",
    name: monitor?.name ?? "A monitor from another store",
    note: monitor && monitor.revision !== verdict.revision && `Revision ${verdict.revision}, no longer counted`,
    look: monitorLook(monitor, verdict.value),
    lookOf: (value) => monitorLook(monitor, value),
    subject: monitor && { monitorId: verdict.monitorId },
    value: verdict.value,
    scale: monitor?.kind === "SCORE" && [monitor.scaleMin, monitor.scaleMax],
    verdict,
  })),
];

function Evidence({ verdict, note, onTurn }) {
  const { whatWentWrong, reasoning, turns, judgeModel, judgedAt, shortened } = verdict;
  const turn = (number) => html`
    <button type="button" class="chip" onClick=${() => onTurn(number)}>Turn ${number}</button>
  `;
  return html`
    ${
      whatWentWrong &&
      html`
        <p class="went-wrong" dir="auto">
          <strong>What went wrong</strong>
          ${whatWentWrong}
        </p>
      `
    }
    <p dir="auto">${reasoning}</p>
    ${
      turns.length > 0 &&
      html`
        <div class="chips">${turns.map(turn)}</div>
      `
    }
    <footer class="chips">
      <${ScriptedChip} model=${judgeModel} />
      ${
        shortened &&
        html`
          <${Chip} tone="warn" title="Tool payloads were cut to fit the model.">Shortened<//>
        `
      }
      <small>
        ${judgeModel ? `Judge ${judgeModel}` : "Rule"} ·${" "}
        <${Ago} time=${judgedAt} />
        ${note && ` · ${note}`}
      </small>
    </footer>
  `;
}

/** One verdict by itself, above the transcript that it cites. */
export const LoneVerdict = ({ title, look, verdict, role }) => html`
  <article class=${classes("finding chosen", look.tone)} role=${role}>
    <div class="finding-title">
      <strong>${title}</strong>
      <${LookChip} look=${look} />
    </div>
    <${Evidence} verdict=${verdict} onTurn=${showTurn} />
  </article>
`;

function Finding({ finding: { id, name, description, note, look, verdict }, isChosen, onChoose, children }) {
  function goTo(number) {
    onChoose(id);
    showTurn(number);
  }
  function choose(event) {
    if (verdict && !event.target.closest("button.chip, .review, .dialog")) goTo(verdict.turns[0]);
  }
  return html`
    <article class=${classes("finding", look.tone, isChosen && "chosen")} aria-label=${name} onClick=${choose}>
      <button type="button" class="finding-title" aria-pressed=${isChosen} disabled=${!verdict}>
        <strong>${name}</strong>
        <${LookChip} look=${look} />
      </button>
      ${
        description &&
        html`
          <p class="muted" dir="auto">${description}</p>
        `
      }
      ${
        verdict &&
        html`
          <${Evidence} verdict=${verdict} note=${note} onTurn=${goTo} />
        `
      }${children}
    </article>
  `;
}

const Evaluation = ({ kind, name, verdict, reasoning }) => html`
  <article class="finding" aria-label=${name}>
    <div class="finding-title">
      <strong>${name}</strong>
      <${Chip}>${verdict}<//>
    </div>
    ${
      reasoning &&
      html`
        <p dir="auto">${reasoning}</p>
      `
    }
    <footer><small>${kind === "OUTCOME" ? "Outcome" : "Evaluation"} reported by the agent</small></footer>
  </article>
`;

export function Verdicts({ call, findings, chosen, onChoose }) {
  const groups = [...Map.groupBy(findings, ({ group }) => group)];
  return html`
    ${groups.map(
      ([group, members]) => html`
        <h3 class="eyebrow">${group}</h3>
        ${members.map(
          (finding) => html`
            <${Finding} key=${finding.id} finding=${finding} isChosen=${finding === chosen} onChoose=${onChoose}>
              ${
                finding.subject &&
                finding.value != null &&
                html`
                  <${Review} sessionId=${call.id} finding=${finding} />
                `
              }
            <//>
          `,
        )}
      `,
    )}
    <${CallOutcomes} outcomes=${call.outcomes} />
    ${
      call.evaluations.length > 0 &&
      html`
        <h3 class="eyebrow">The agent's own evaluations</h3>
      `
    }
    ${call.evaluations.map(
      (evaluation) => html`
        <${Evaluation} ...${evaluation} />
      `,
    )}
    ${
      !findings.length &&
      !call.evaluations.length &&
      html`
        <p class="muted">This call has no goals and no monitor verdicts.</p>
      `
    }
  `;
}
