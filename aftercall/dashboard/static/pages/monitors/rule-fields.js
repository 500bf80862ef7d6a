import { Field, Input, Select, TextArea } from "../../components/controls.js";
import { html } from "../../lib/preact.js";
import { fieldsOf } from "../../lib/query.js";
import { SPEAKERS } from "./check.js";

const KINDS = [
  ["PHRASE_SAID", "A phrase is said"],
  ["TOOL_FAILED", "A tool fails"],
  ["TOOL_NOT_CALLED", "A tool is never called"],
  ["DURATION_OVER", "The call is too long"],
  ["INTERRUPTIONS_OVER", "There are too many interruptions"],
  ["LATENCY_OVER", "A reply is too slow"],
];

export const ruleDraft = (rule) => ({
  kind: rule?.kind ?? "PHRASE_SAID",
  phrases: rule?.phrases.join("\n") ?? "",
  speaker: rule?.speaker ?? "",
  toolName: rule?.toolName ?? "",
  limit: rule?.limit ?? "",
});

export function ruleInput({ kind, phrases, speaker, toolName, limit }) {
  if (kind === "PHRASE_SAID")
    return { kind, phrases: phrases.split("\n").filter((line) => line.trim()), speaker: speaker || null };
  return kind.startsWith("TOOL") ? { kind, toolName } : { kind, limit: limit === "" ? null : +limit };
}

function Terms({ rule, field }) {
  if (rule.kind === "PHRASE_SAID") {
    return html`
      <${Field} label="Phrases" hint="One on each line. Any of them counts, in any letter case.">
        <${TextArea} required placeholder="speak to a manager" ...${field("phrases")} />
      <//>
      <${Field} label="Said by">
        <${Select} blank="Anyone" options=${Object.entries(SPEAKERS)} ...${field("speaker")} />
      <//>
    `;
  }
  if (rule.kind.startsWith("TOOL")) {
    return html`
      <${Field} label="Tool name" hint="Leave it empty for any tool.">
        <${Input} ...${field("toolName")} />
      <//>
    `;
  }
  return html`
    <${Field} label=${rule.kind === "INTERRUPTIONS_OVER" ? "Most interruptions allowed" : "Limit in seconds"}>
      <${Input} type="number" min="0" step="any" required ...${field("limit")} />
    <//>
  `;
}

export function RuleFields({ value: rule, onChange }) {
  const field = fieldsOf(rule, (changes) => onChange({ ...rule, ...changes }));
  return html`
    <${Field} label="Flag a call when"><${Select} options=${KINDS} ...${field("kind")} /><//>
    <${Terms} rule=${rule} field=${field} />
  `;
}
