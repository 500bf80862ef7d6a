import { Field, Input, TextArea } from "../../components/controls.js";
import { AgentsField, checkedAgents, EditorPage, Form, KindField, NameField } from "../../components/editor.js";
import { Card } from "../../components/page.js";
import { Notice } from "../../components/states.js";
import { toast } from "../../components/toast.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { isSame, useDraft } from "../../lib/query.js";
import { describe, MONITOR_SETUP } from "./check.js";
import { RuleFields, ruleDraft, ruleInput } from "./rule-fields.js";
import { Trial } from "./trial.js";
import { MonitorUses } from "./uses.js";

const CREATE = gql`mutation CreateMonitor($input: MonitorCreateInput!, $requestId: String) {
  monitorCreate(input: $input, requestId: $requestId) { monitor { id } userErrors { message } }
}`;
const UPDATE = gql`mutation UpdateMonitor($id: ID!, $input: MonitorUpdateInput!, $version: String) {
  monitorUpdate(id: $id, input: $input, version: $version) { monitor { id } userErrors { ...Mistake } }
}`;

const KINDS = [
  ["FLAG", "Flag", "The judge says whether a problem occurred."],
  ["SCORE", "Score", "The judge scores the call on your scale."],
  ["RULE", "Rule", "A phrase, a tool or a limit. No model, no cost."],
];

const draftOf = (monitor) => ({
  name: monitor?.name ?? "",
  kind: monitor?.kind ?? "FLAG",
  instructions: monitor?.instructions ?? "",
  when: monitor?.when ?? "",
  scaleMin: monitor?.scaleMin ?? 1,
  scaleMax: monitor?.scaleMax ?? 5,
  rule: ruleDraft(monitor?.rule),
  agentIds: monitor?.agentIds ?? null,
});

const factsOf = (monitor) => [
  ["Name", monitor.name],
  [monitor.rule ? "Rule" : "Question", describe(monitor)],
  ["Scale", monitor.kind === "SCORE" && `${monitor.scaleMin} to ${monitor.scaleMax}`],
  ["Agents", monitor.agentIds?.join(", ") ?? "All"],
  ["State", monitor.archived ? "Archived" : monitor.enabled ? "Enabled" : "Disabled"],
];

/** The fields of a `CheckInput` that its kind uses. */
function asked({ kind, instructions, when, scaleMin, scaleMax, rule }) {
  if (kind === "RULE") return { rule: ruleInput(rule) };
  const scale = kind === "SCORE" && { scaleMin: +scaleMin, scaleMax: +scaleMax };
  return { instructions: instructions.trim(), when: when.trim(), ...scale };
}

function ModelFields({ isScore, field }) {
  const example = isScore
    ? "How clear was the agent? 1 is confusing, and 5 is clear at every step."
    : "The caller had to repeat something that they had already said.";
  return html`
    <${Field}
      label=${isScore ? "How to score" : "The problem to flag"}
      hint="The judge sees the messages and tool calls, but not the system prompt."
    >
      <${TextArea} required rows="4" placeholder=${example} ...${field("instructions")} />
    <//>
    <${Field} label="Only when" hint="Optional. Other calls are not applicable, and are in no rate.">
      <${Input} placeholder="The caller asks for a refund" ...${field("when")} />
    <//>
    ${
      isScore &&
      html`
        <div class="columns">
          <${Field} label="Worst score">
            <${Input} type="number" step="any" required ...${field("scaleMin")} />
          <//>
          <${Field} label="Best score">
            <${Input} type="number" step="any" required ...${field("scaleMax")} />
          <//>
        </div>
      `
    }
  `;
}

function Editor({ item: monitor }) {
  const [draft, change, field] = useDraft(draftOf(monitor));
  const { name, kind, agentIds } = draft;
  const isReworded = monitor && !isSame(asked(draft), asked(draftOf(monitor)));
  const hasOtherAgents = monitor && String(agentIds?.toSorted()) !== String(monitor.agentIds?.toSorted());
  const input = () => ({ name, agentIds: checkedAgents(agentIds), ...asked(draft) });
  const announce = () => toast(monitor ? "Monitor saved" : "Monitor created. It checks calls that end from now on.");
  return html`
    <div class="columns editor">
      <${Form}
        what="monitor"
        item=${monitor}
        create=${CREATE}
        update=${UPDATE}
        input=${input}
        fixed=${{ kind }}
        onSaved=${announce}
        ...${{ query: MONITOR_SETUP, factsOf, draftOf, draft, change }}
      >
        <${Card}>
          <${NameField} placeholder="Caller repeats themselves" ...${field("name")} />
          <${KindField} label="Kind" isFixed=${!!monitor} options=${KINDS} ...${field("kind")} />
          ${
            kind === "RULE"
              ? html`
                  <${RuleFields} ...${field("rule")} />
                `
              : html`
                  <${ModelFields} isScore=${kind === "SCORE"} field=${field} />
                `
          }
          <${AgentsField} ...${field("agentIds")} />
        <//>
        ${
          isReworded &&
          html`
            <${Notice} tone="warn">
              Saving makes revision ${monitor.revision + 1}. The verdicts that it has so far will stop counting.
            <//>
          `
        }
        ${
          monitor &&
          html`
            <${MonitorUses} id=${monitor.id} isChanged=${isReworded || hasOtherAgents} />
          `
        }
      <//>
      <${Trial} check=${{ kind, ...asked(draft) }} agentId=${agentIds?.[0]} />
    </div>
  `;
}

export const MonitorEditor = ({ id }) => html`
  <${EditorPage} what="monitor" id=${id} query=${MONITOR_SETUP} editor=${Editor} />
`;
