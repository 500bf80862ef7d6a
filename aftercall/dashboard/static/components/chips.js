/** Small labels. A verdict always has an icon and a word, so colour is never the only sign. */
import { clock } from "../lib/clock.js";
import { ago, isScripted, localMoment, moment } from "../lib/format.js";
import { classes, html } from "../lib/preact.js";
import { Icon } from "./icon.js";

export const Chip = ({ tone, icon, after, children, ...props }) => html`
  <${props.href ? "a" : "span"} class=${classes("chip", tone)} ...${props}>
    ${
      icon &&
      html`
        <${Icon} name=${icon} />
      `
    }
    <span>${children}</span>
    ${
      after &&
      html`
        <${Icon} name=${after} />
      `
    }
  <//>
`;

export const STATUSES = {
  OPEN: { text: "In progress", icon: "calls", tone: "info" },
  PENDING: { text: "Pending", icon: "clock" },
  JUDGED: { text: "Judged", icon: "check" },
  FAILED: { text: "Failed", icon: "warning", tone: "warn" },
  NO_TRANSCRIPT: { text: "No transcript", icon: "minus" },
  NOTHING_TO_JUDGE: { text: "Nothing to judge", icon: "minus" },
};

export const LookChip = ({ look: { text, ...look } }) => html`
  <${Chip} ...${look}>${text}<//>
`;
export const StatusChip = ({ status }) => html`
  <${LookChip} look=${STATUSES[status]} />
`;

export const NOT_APPLICABLE = { text: "Not applicable", icon: "minus" };

export function goalLook(met) {
  if (met == null) return { text: "Not judged", icon: "minus" };
  return met ? { text: "Met", icon: "check", tone: "good" } : { text: "Unmet", icon: "cross", tone: "bad" };
}

export function GoalChip({ goal: { name, applies, verdict }, href }) {
  const { text, ...look } = applies === false ? NOT_APPLICABLE : goalLook(verdict?.met);
  const isCorrected = verdict?.review?.agrees === false;
  const label = `${name}: ${text.toLowerCase()}${isCorrected ? ", but a person disagrees" : ""}`;
  const title = [label, verdict?.whatWentWrong].filter(Boolean).join("\n");
  return html`
    <${Chip} ...${look} href=${href} tabindex="-1" aria-label=${label} title=${title} after=${isCorrected && "person"}>
      ${name}
    <//>
  `;
}

export const ScriptedChip = ({ model }) =>
  isScripted(model) &&
  html`
    <${Chip} tone="warn" title="A script gave this answer, not a model.">Scripted<//>
  `;

export const Moment = ({ time, format = moment }) =>
  time
    ? html`
        <time datetime=${time} title="${localMoment(time)} in your zone">${format(time)}</time>
      `
    : "–";

export function Ago({ time }) {
  clock.use();
  return html`
    <${Moment} time=${time} format=${ago} />
  `;
}
