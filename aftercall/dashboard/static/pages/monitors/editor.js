import { Checklist, Choice, Field, Input, NameField, TextArea } from "../../components/controls.js";
import { Card, EditorPage, Form } from "../../components/page.js";
import { Notice } from "../../components/states.js";
import { toast } from "../../components/toast.js";
import { gql, mutate } from "../../lib/api.js";
import { useAgents } from "../../lib/choices.js";
import { agentName } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useDraft } from "../../lib/query.js";
import { href, navigate } from "../../lib/router.js";
import { MONITOR_SETUP } from "./check.js";
import { RuleFields, ruleDraft, ruleInput } from "./rule-fields.js";
import { Trial } from "./trial.js";

const CREATE = gql`mutation CreateMonitor($input: MonitorCreateInput!) {
  monitorCreate(input: $input) { monitor { id } userErrors { message } }
}`;
const UPDATE = gql`mutation UpdateMonitor($id: ID!, $input: MonitorUpdateInput!) {
  monitorUpdate(id: $id, input: $input) { monitor { id } userErrors { message } }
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
  scaleMin: monitor?.scaleMin ?? 1,
  scaleMax: monitor?.scaleMax ?? 5,
  rule: ruleDraft(monitor?.rule),
  agentIds: monitor?.agentIds ?? null,
});

/** The fields of a `CheckInput` that its kind uses. */
function asked({ kind, instructions, scaleMin, scaleMax, rule }) {
  if (kind === "RULE") return { rule: ruleInput(rule) };
  return { instructions: instructions.trim(), ...(kind === "SCORE" && { scaleMin: +scaleMin, scaleMax: +scaleMax }) };
}

function ModelFields({ draft, change }) {
  const isScore = draft.kind === "SCORE";
  const example = isScore
    ? "How clear was the agent? 1 is confusing, and 5 is clear at every step."
    : "The caller had to repeat something that they had already said.";
  return html`
    <${Field}
      label=${isScore ? "How to score" : "The problem to flag"}
      hint="The judge sees the messages and tool calls, but not the system prompt."
    >
      <${TextArea}
        required
        rows="4"
        placeholder=${example}
        value=${draft.instructions}
        onChange=${(instructions) => change({ instructions })}
      />
    <//>
    ${
      isScore &&
      html`
        <div class="columns">
          <${Field} label="Worst score">
            <${Input}
              type="number"
              step="any"
              required
              value=${draft.scaleMin}
              onChange=${(scaleMin) => change({ scaleMin })}
            />
          <//>
          <${Field} label="Best score">
            <${Input}
              type="number"
              step="any"
              required
              value=${draft.scaleMax}
              onChange=${(scaleMax) => change({ scaleMax })}
            />
          <//>
        </div>
      `
    }
  `;
}

function AgentsField({ agentIds, onChange }) {
  const known = new Map((useAgents().data ?? []).map((agent) => [agent.id, agentName(agent)]));
  const options = [...new Set([...known.keys(), ...(agentIds ?? [])])].map((id) => ({
    value: id,
    text: known.get(id) ?? id,
  }));
  return html`
    <${Field} group label="Agents">
      <${Choice}
        label="Agents"
        value=${!!agentIds}
        options=${[
          [false, "All agents"],
          [true, "Chosen agents"],
        ]}
        onChange=${(some) => onChange(some ? [] : null)}
      />
      ${
        agentIds &&
        html`
          <${Checklist}
            label="Chosen agents"
            options=${options}
            chosen=${agentIds}
            onChange=${onChange}
            empty="No agent has sent a call yet."
          />
        `
      }
    <//>
  `;
}

function Editor({ item: monitor }) {
  const [draft, change] = useDraft(draftOf(monitor));
  const { name, kind, agentIds } = draft;
  const isReworded = monitor && JSON.stringify(asked(draft)) !== JSON.stringify(asked(draftOf(monitor)));
  async function save() {
    if (agentIds?.length === 0) throw new Error("Choose at least one agent, or all agents.");
    const input = { name, agentIds, ...asked(draft) };
    const saved = await (monitor
      ? mutate(UPDATE, { id: monitor.id, input })
      : mutate(CREATE, { input: { ...input, kind } }));
    toast(monitor ? "Monitor saved" : "Monitor created. It checks calls that end from now on.");
    navigate(href(["monitors", saved.monitor.id]));
  }
  return html`
    <div class="columns editor">
      <${Form}
        submit=${monitor ? "Save monitor" : "Create monitor"}
        back=${monitor ? ["monitors", monitor.id] : ["monitors"]}
        onSubmit=${save}
      >
        <${Card}>
          <${NameField} placeholder="Caller repeats themselves" value=${name} onChange=${(name) => change({ name })} />
          <${Field} group label="Kind" hint=${monitor && "A monitor's kind cannot change."}>
            <${Choice}
              label="Kind"
              value=${kind}
              options=${KINDS}
              disabled=${!!monitor}
              onChange=${(kind) => change({ kind })}
            />
          <//>
          ${
            kind === "RULE"
              ? html`
                  <${RuleFields}
                    rule=${draft.rule}
                    change=${(changes) => change({ rule: { ...draft.rule, ...changes } })}
                  />
                `
              : html`
                  <${ModelFields} draft=${draft} change=${change} />
                `
          }
          <${AgentsField} agentIds=${agentIds} onChange=${(agentIds) => change({ agentIds })} />
        <//>
        ${
          isReworded &&
          html`
            <${Notice} tone="warn">
              Saving makes revision ${monitor.revision + 1}. The verdicts that it has so far will stop counting.
            <//>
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
