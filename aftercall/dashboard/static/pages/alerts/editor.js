import { Choice, Field, Input, NameField, Select } from "../../components/controls.js";
import { Card, EditorPage, Form } from "../../components/page.js";
import { gql, mutate } from "../../lib/api.js";
import { useAgentsWithGoals, useMonitors } from "../../lib/choices.js";
import { agentName } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useDraft } from "../../lib/query.js";
import { href, navigate, useParams } from "../../lib/router.js";
import { newSecret, UPDATE } from "./alert.js";
import { inUnits, isScored, UNITS } from "./rule.js";

const ALERT = gql`query AlertToEdit($id: ID!) { alert(id: $id) { ...AlertSetup } }`;
const CREATE = gql`mutation CreateAlert($input: AlertCreateInput!) {
  alertCreate(input: $input) { alert { id } signingSecret userErrors { message } }
}`;

const KINDS = [
  ["GOAL", "A goal", "Its completion rate passes a limit."],
  ["MONITOR", "A monitor", "Its rate or mean score passes a limit."],
  ["STALLED", "The judge", "Calls wait too long to be judged."],
];
const SIDES = [
  ["below", "Under"],
  ["above", "Over"],
];

/** A link may name an agent, a goal or a monitor. */
function newDraft({ agent = "", goal = "", monitor = "" }) {
  const subject = { kind: monitor ? "MONITOR" : "GOAL", agentId: agent, goalName: goal, monitorId: monitor };
  return { ...subject, name: "", side: null, limit: "", amount: 1, unit: 60, minCalls: 20, webhookUrl: "" };
}

function draftOf(alert) {
  const [amount, unit] = inUnits(alert.windowMinutes);
  const limit = +((alert.below ?? alert.above) * (isScored(alert.monitor) ? 1 : 100)).toPrecision(12);
  return {
    ...alert,
    monitorId: alert.monitor?.id,
    side: alert.below == null ? "above" : "below",
    limit,
    amount,
    unit,
    webhookUrl: "",
  };
}

function Subject({ draft: { kind, agentId, goalName, monitorId }, change, monitors, disabled }) {
  const agents = useAgentsWithGoals().data ?? [];
  const goals = new Set(agents.filter(({ id }) => !agentId || id === agentId).flatMap((agent) => agent.goalNames));
  const select = (label, name, props) => html`
    <${Field} label=${label}>
      <${Select} label=${label} disabled=${disabled} onChange=${(value) => change({ [name]: value })} ...${props} />
    <//>
  `;
  return html`
    <div class="columns">
      ${select("Agent", "agentId", { value: agentId, blank: "Every agent", options: agents.map((agent) => [agent.id, agentName(agent)]) })}
      ${
        kind === "GOAL"
          ? select("Goal", "goalName", {
              value: goalName,
              blank: "Every goal",
              options: [...goals].sort().map((name) => [name, name]),
            })
          : select("Monitor", "monitorId", {
              value: monitorId,
              blank: "Choose a monitor…",
              required: true,
              options: monitors.map(({ id, name }) => [id, name]),
            })
      }
    </div>
  `;
}

function Editor({ item: alert }) {
  const params = useParams();
  const [draft, change] = useDraft(alert ? draftOf(alert) : newDraft(params));
  const { name, kind, agentId, goalName, monitorId, limit, amount, unit, minCalls, webhookUrl } = draft;
  const monitors = useMonitors().data ?? [];
  const isStall = kind === "STALLED";
  const isScore = kind === "MONITOR" && isScored(alert?.monitor ?? monitors.find(({ id }) => id === monitorId));
  const side = draft.side ?? (kind === "GOAL" || isScore ? "below" : "above");

  async function save() {
    const threshold = !isStall && { [side]: isScore ? +limit : limit / 100 };
    const input = {
      name,
      windowMinutes: amount * unit,
      minCalls: +minCalls,
      webhookUrl: webhookUrl || undefined,
      ...threshold,
    };
    const subject = { GOAL: { agentId, goalName }, MONITOR: { agentId, monitorId } }[kind];
    const saved = await (alert
      ? mutate(UPDATE, { id: alert.id, input })
      : mutate(CREATE, { input: { ...input, kind, ...subject } }));
    newSecret.set(saved.signingSecret);
    navigate(href(["alerts", saved.alert.id]));
  }
  const number = (label, name, props) => html`
    <${Input}
      class="short"
      type="number"
      required
      aria-label=${label}
      value=${draft[name]}
      onChange=${(value) => change({ [name]: value })}
      ...${props}
    />
  `;
  // The API takes a rate over 0 for "under", and under 1 for "over".
  const rateBounds = side === "below" ? { min: 0.01, max: 100 } : { min: 0, max: 99.99 };

  return html`
    <${Form}
      submit=${alert ? "Save alert" : "Create alert"}
      back=${alert ? ["alerts", alert.id] : ["alerts"]}
      onSubmit=${save}
    >
      <${Card}>
        <${NameField} placeholder="Refunds are failing" value=${name} onChange=${(name) => change({ name })} />
        <${Field} group label="What to watch" hint=${alert && "What an alert watches cannot change."}>
          <${Choice}
            label="What to watch"
            value=${kind}
            options=${KINDS}
            disabled=${!!alert}
            onChange=${(kind) => change({ kind, side: null })}
          />
        <//>
        ${
          !isStall &&
          html`
            <${Subject} draft=${draft} change=${change} monitors=${monitors} disabled=${!!alert} />
          `
        }
        <div class="row wide">
          ${
            !isStall &&
            html`
              <${Field} group label="Fire when the ${isScore ? "mean score" : "rate"} is">
                <div class="row tight">
                  <${Select} label="Direction" value=${side} options=${SIDES} onChange=${(side) => change({ side })} />
                  ${number("Limit", "limit", { step: "any", ...(!isScore && rateBounds) })}${!isScore && "%"}
                </div>
              <//>
            `
          }
          <${Field} group label=${isStall ? "Fire when calls wait over" : "Over the last"}>
            <div class="row tight">
              ${number("Window", "amount", { min: 1, max: (30 * 1440) / unit })}
              <${Select}
                label="Unit"
                value=${unit}
                options=${UNITS.map(([size, name]) => [size, `${name}s`])}
                onChange=${(unit) => change({ unit: +unit })}
              />
            </div>
          <//>
          <${Field} group label="With at least">
            <div class="row tight">
              ${number("Least number of calls", "minCalls", { min: 1, max: 1e9 })}${isStall ? "waiting" : "judged"} calls
            </div>
          <//>
        </div>
        <${Field}
          label="Webhook URL"
          hint="A Slack incoming webhook works as it is. No transcript text is sent, and the URL is never shown again."
        >
          <${Input}
            type="url"
            required=${!alert}
            placeholder=${alert ? `Leave empty to keep sending to ${alert.webhookHost}` : "https://…"}
            value=${webhookUrl}
            onChange=${(webhookUrl) => change({ webhookUrl })}
          />
        <//>
      <//>
    <//>
  `;
}

export const AlertEditor = ({ id }) => html`
  <${EditorPage} narrow what="alert" id=${id} query=${ALERT} editor=${Editor} />
`;
