import { Field, Input, Select } from "../../components/controls.js";
import { EditorPage, Form, KindField, NameField } from "../../components/editor.js";
import { Card } from "../../components/page.js";
import { newSecret, WebhookField } from "../../components/webhook.js";
import { DimensionsField } from "../../dimensions/picker.js";
import { gql } from "../../lib/api.js";
import { useAgentsWithGoals, useMonitors } from "../../lib/choices.js";
import { agentName } from "../../lib/format.js";
import { METRICS, TYPED_IN } from "../../lib/metrics.js";
import { html } from "../../lib/preact.js";
import { useDraft, useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";
import { UPDATE } from "./alert.js";
import { describe, inUnits, UNITS, watchesMean } from "./rule.js";

const ALERT = gql`query AlertToEdit($id: ID!) { alert(id: $id) { ...AlertSetup } }`;
const OUTCOMES = gql`query OutcomesToWatch { outcomes { name higherIsBetter measure { isRate } } }`;
const CREATE = gql`mutation CreateAlert($input: AlertCreateInput!, $requestId: String) {
  alertCreate(input: $input, requestId: $requestId) { alert { id } signingSecret userErrors { message } }
}`;

const KINDS = [
  ["GOAL", "A goal", "Its completion rate passes a limit."],
  ["MONITOR", "A monitor", "Its rate or mean score passes a limit."],
  ["MEASURE", "An outcome", "Its rate or mean passes a limit."],
  ["METRIC", "Latency or cost", "Its mean or a percentile passes a limit."],
  ["STALLED", "The judge", "Calls wait too long to be judged."],
];
const PERCENTILES = [
  ["50", "p50"],
  ["95", "p95"],
  ["99", "p99"],
];
const SIDES = [
  ["below", "Under"],
  ["above", "Over"],
];

/** A link may name an agent, a goal, a monitor or an outcome. */
function newDraft({ agent = "", goal = "", monitor = "", outcome = "" }) {
  const kind = monitor ? "MONITOR" : outcome ? "MEASURE" : "GOAL";
  const subject = { kind, agentId: agent, goalName: goal, monitorId: monitor, outcomeName: outcome, dimensions: [] };
  const metric = { metric: "REPLY_LATENCY_MS", percentile: "95" };
  return { ...subject, ...metric, name: "", side: null, limit: "", amount: 1, unit: 60, minCalls: 20, webhookUrl: "" };
}

function draftOf(alert) {
  const [amount, unit] = inUnits(alert.windowMinutes);
  const limit = +((alert.below ?? alert.above) * (watchesMean(alert) ? 1 : 100)).toPrecision(12);
  const metric = alert.measure?.unit && alert.measure.key.replace("metric:", "");
  return {
    ...alert,
    kind: metric ? "METRIC" : alert.kind, // To the API, both a metric and an outcome are a MEASURE.
    metric,
    percentile: `${alert.percentile ?? ""}`,
    monitorId: alert.monitor?.id,
    outcomeName: alert.measure?.name,
    side: alert.below == null ? "above" : "below",
    limit,
    amount,
    unit,
    webhookUrl: "",
  };
}

const factsOf = (alert) => [
  ["Name", alert.name],
  ["Rule", describe(alert)],
  ["Sends to", alert.webhookHost],
  ["State", alert.enabled ? "On" : "Off"],
];

function Subject({ draft: { kind, agentId, goalName, monitorId }, change, field, monitors, outcomes, disabled }) {
  const agents = useAgentsWithGoals().data ?? [];
  const goalsOf = (chosen) =>
    new Set(agents.filter(({ id }) => !chosen || id === chosen).flatMap((agent) => agent.goalNames));
  const monitorsOf = (chosen) => monitors.filter(({ agentIds }) => !chosen || !agentIds || agentIds.includes(chosen));
  const goals = goalsOf(agentId);
  // An alert on a goal or a monitor that its agent lacks could never fire.
  const chooseAgent = (chosen) =>
    change({
      agentId: chosen,
      goalName: goalsOf(chosen).has(goalName) ? goalName : "",
      monitorId: monitorsOf(chosen).some(({ id }) => id === monitorId) ? monitorId : "",
    });
  const select = (label, name, props) => html`
    <${Field} label=${label}>
      <${Select} label=${label} disabled=${disabled} ...${field(name)} ...${props} />
    <//>
  `;
  const named = (names) => names.map((name) => [name, name]);
  const subjects = {
    GOAL: ["Goal", "goalName", { blank: "Every goal", options: named([...goals].sort()) }],
    MONITOR: [
      "Monitor",
      "monitorId",
      { blank: "Choose a monitor…", required: true, options: monitorsOf(agentId).map(({ id, name }) => [id, name]) },
    ],
    METRIC: ["Metric", "metric", { options: Object.entries(METRICS).map(([metric, { text }]) => [metric, text]) }],
    MEASURE: [
      "Outcome",
      "outcomeName",
      { blank: "Choose an outcome…", required: true, options: named(outcomes.map(({ name }) => name)) },
    ],
  };
  return html`
    <div class="columns">
      ${select("Agent", "agentId", {
        blank: "Every agent",
        options: agents.map((agent) => [agent.id, agentName(agent)]),
        onChange: chooseAgent,
      })}
      ${select(...subjects[kind])}
    </div>
  `;
}

function Editor({ item: alert }) {
  const params = useParams();
  const [draft, change, field] = useDraft(alert ? draftOf(alert) : newDraft(params));
  const { name, kind, agentId, goalName, monitorId, outcomeName, limit, amount, unit, minCalls, webhookUrl } = draft;
  const listed = useMonitors().data ?? [];
  // The list leaves out a monitor that has been archived.
  const monitors = alert?.monitor ? [alert.monitor] : listed;
  const isStall = kind === "STALLED";
  const received = useQuery(OUTCOMES, {}, { skip: kind !== "MEASURE" }).data?.outcomes ?? [];
  const outcomes = alert?.measure ? [{ name: outcomeName, measure: alert.measure }] : received;
  const outcome = kind === "MEASURE" ? outcomes.find(({ name }) => name === outcomeName) : undefined;
  const monitor = kind === "MONITOR" ? monitors.find(({ id }) => id === monitorId) : undefined;
  const metric = kind === "METRIC" ? METRICS[draft.metric] : undefined;
  const isScore = !!metric || watchesMean({ monitor, measure: outcome?.measure });
  const side =
    draft.side ?? ((outcome?.higherIsBetter ?? (!metric && (kind !== "MONITOR" || isScore))) ? "below" : "above");

  const input = () => ({
    name,
    windowMinutes: amount * unit,
    minCalls: +minCalls,
    webhookUrl: webhookUrl || undefined,
    ...(!isStall && { [side]: isScore ? +limit : limit / 100 }),
  });
  const subject = {
    GOAL: { agentId, goalName },
    MONITOR: { agentId, monitorId },
    MEASURE: { agentId, measure: { outcomeName } },
    METRIC: { kind: "MEASURE", agentId, measure: { metric: draft.metric }, percentile: +draft.percentile || null },
  }[kind];
  const figure = metric ? "figure" : isScore ? (outcome ? "mean" : "mean score") : "rate";
  const number = (label, name, props) => html`
    <${Input} class="short" type="number" required aria-label=${label} ...${field(name)} ...${props} />
  `;
  // The API takes a rate over 0 for "under", and under 1 for "over".
  const rateBounds = side === "below" ? { min: 0.01, max: 100 } : { min: 0, max: 99.99 };

  return html`
    <${Form}
      what="alert"
      item=${alert}
      create=${CREATE}
      update=${UPDATE}
      input=${input}
      fixed=${{ kind, ...subject, ...(!isStall && { dimensions: draft.dimensions }) }}
      onSaved=${(saved) => newSecret.set(saved.signingSecret)}
      ...${{ query: ALERT, factsOf, draftOf, draft, change }}
    >
      <${Card}>
        <${NameField} placeholder="Refunds are failing" ...${field("name")} />
        <${KindField}
          label="What to watch"
          isFixed=${!!alert}
          value=${kind}
          options=${KINDS}
          onChange=${(kind) => change({ kind, side: null })}
        />
        ${
          !isStall &&
          html`
            <${Subject} draft=${draft} change=${change} field=${field} monitors=${monitors} outcomes=${outcomes} disabled=${!!alert} />
          `
        }
        ${
          !isStall &&
          !alert &&
          html`
            <${DimensionsField} agentId=${agentId} ...${field("dimensions")} />
          `
        }
        <div class="row wide">
          ${
            !isStall &&
            html`
              <${Field} group label="Fire when the ${figure} is">
                <div class="row tight">
                  ${
                    metric &&
                    html`
                      <${Select} label="Figure" blank="Mean" options=${PERCENTILES} disabled=${!!alert} ...${field("percentile")} />
                    `
                  }
                  <${Select} label="Direction" options=${SIDES} ...${field("side")} value=${side} />
                  ${number("Limit", "limit", { step: "any", ...(!isScore && rateBounds) })}${isScore ? TYPED_IN[metric?.unit] : "%"}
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
              ${number("Least number of calls", "minCalls", { min: 1, max: 1e9 })}
              ${isStall ? "waiting calls" : outcome || metric ? "calls" : "judged calls"}
            </div>
          <//>
        </div>
        <${WebhookField} host=${alert?.webhookHost} ...${field("webhookUrl")} />
      <//>
    <//>
  `;
}

export const AlertEditor = ({ id }) => html`
  <${EditorPage} narrow what="alert" id=${id} query=${ALERT} editor=${Editor} />
`;
