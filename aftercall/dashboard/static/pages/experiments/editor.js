import { Checkbox, Checklist, Choice, Field, Input, Select, TextArea } from "../../components/controls.js";
import { EditorPage, Form, NameField } from "../../components/editor.js";
import { Card } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { DimensionsField } from "../../dimensions/picker.js";
import { gql } from "../../lib/api.js";
import { useAgentsWithGoals, useMonitors } from "../../lib/choices.js";
import { agentName, moment } from "../../lib/format.js";
import { METRICS } from "../../lib/metrics.js";
import { html } from "../../lib/preact.js";
import { useDraft, useQuery } from "../../lib/query.js";
import { DAY_MS } from "../../lib/range.js";
import { useParams } from "../../lib/router.js";
import { KINDS } from "../monitors/check.js";
import { armDraft, ArmFields, NO_GROUP, versionIds } from "./arm.js";

const EXPERIMENT = gql`query ExperimentToEdit($id: ID!) {
  experiment(id: $id) {
    ...ExperimentSetup version status goalNames outcomeNames metrics primaryKey agentsShareCalls
    monitors { id name kind agentIds enabled archived }
  }
}`;
const OUTCOMES = gql`query OutcomesToCompare { outcomes { name } }`;
const CREATE = gql`mutation CreateExperiment($input: ExperimentCreateInput!, $requestId: String) {
  experimentCreate(input: $input, requestId: $requestId) { experiment { id } userErrors { message } }
}`;
const UPDATE = gql`mutation UpdateExperiment($id: ID!, $input: ExperimentUpdateInput!, $version: String) {
  experimentUpdate(id: $id, input: $input, version: $version) { experiment { id } userErrors { ...Mistake } }
}`;

const MAX_GOALS = 30;

/** As a datetime-local input holds it, in UTC like every other time. */
const inputTime = (time) => new Date(time).toISOString().slice(0, 16);

/** A link may name an agent, two of its versions and their first call. That compares the goals of their calls so far. */
function newDraft({ agent, a, b, start }, agents) {
  const arm = (id) => ({ label: "", groups: [agent && id ? { agentId: agent, versionIds: [id] } : NO_GROUP] });
  return {
    name: "",
    description: "",
    armA: arm(a),
    armB: arm(b),
    monitorIds: [],
    goalNames: agents.find(({ id }) => id === agent)?.goalNames.slice(0, MAX_GOALS) ?? [],
    outcomeNames: [],
    metrics: [],
    primaryKey: "",
    dimensions: [],
    changeKeys: [],
    agentsShareCalls: false,
    start: Date.parse(start) ? inputTime(start) : null,
  };
}

/** The chosen rows, each with its key and its `MeasureInput`. */
const rowChoices = ({ goalNames, monitorIds, outcomeNames, metrics }) => [
  ...goalNames.map((goalName) => ({ key: `goal:${goalName}`, input: { goalName }, name: goalName })),
  ...monitorIds.map((monitorId) => ({ key: `monitor:${monitorId}`, input: { monitorId } })),
  ...outcomeNames.map((name) => ({ key: `outcome:${name}`, input: { outcomeName: name }, name })),
  ...metrics.map((metric) => ({ key: `metric:${metric}`, input: { metric }, name: METRICS[metric].text })),
];

function factsOf(experiment) {
  const { armA, armB, goalNames, outcomeNames, monitors, primaryKey } = experiment;
  const versions = (arm) => arm.promptVersions.map(({ agent, label }) => `${agentName(agent)} · ${label}`).join(", ");
  const metricNames = experiment.metrics.map((metric) => METRICS[metric].text);
  const primary = monitors.find(({ id }) => primaryKey === `monitor:${id}`)?.name ?? primaryKey?.replace(/^\w+:/, "");
  return [
    ["Name", experiment.name],
    ["Description", experiment.description],
    ["Arm A", `${armA.label}: ${versions(armA)}`],
    ["Arm B", `${armB.label}: ${versions(armB)}`],
    ["Start", moment(experiment.startsAt)],
    ["Measures", [...goalNames, ...monitors.map(({ name }) => name), ...outcomeNames, ...metricNames].join(", ")],
    ["Primary measure", primary],
    ["Agents share calls", experiment.agentsShareCalls ? "Yes" : "No"],
    ["State", experiment.status === "RUNNING" ? "Running" : "Concluded"],
  ];
}

function hasNoAgentInCommon({ armA, armB }) {
  const [a, b] = [armA, armB].map((arm) => arm.groups.map(({ agentId }) => agentId).filter(Boolean));
  return a.length > 0 && b.length > 0 && !a.some((id) => b.includes(id));
}

const draftOf = (experiment) => ({
  name: experiment.name,
  description: experiment.description ?? "",
  armA: armDraft(experiment.armA),
  armB: armDraft(experiment.armB),
  monitorIds: experiment.monitors.map(({ id }) => id),
  goalNames: experiment.goalNames,
  dimensions: experiment.dimensions,
  changeKeys: experiment.changeKeys,
  outcomeNames: experiment.outcomeNames,
  metrics: experiment.metrics,
  primaryKey: experiment.primaryKey ?? "",
  agentsShareCalls: experiment.agentsShareCalls,
  start: inputTime(experiment.startsAt),
});

function Measures({ draft, change, agents, attached }) {
  const inArms = [draft.armA, draft.armB].flatMap((arm) => arm.groups.map(({ agentId }) => agentId)).filter(Boolean);
  const declared = agents.filter(({ id }) => inArms.includes(id)).flatMap((agent) => agent.goalNames);
  const goals = [...new Set([...declared, ...draft.goalNames])].sort().map((name) => ({ value: name, text: name }));
  const received = useQuery(OUTCOMES).data?.outcomes.map(({ name }) => name) ?? [];
  const outcomes = [...new Set([...received, ...draft.outcomeNames])].map((name) => ({ value: name, text: name }));
  const listed = useMonitors();
  const option = ({ id, name, kind, agentIds, enabled, archived }) => {
    const applies = !agentIds || !inArms.length || agentIds.some((agentId) => inArms.includes(agentId));
    const state = !enabled && (archived ? "Archived" : "Disabled");
    return { value: id, text: name, note: state || (applies ? KINDS[kind] : "For other agents") };
  };
  // An attached monitor may have been archived since.
  const monitors = new Map([...(listed.data ?? []), ...attached].map((monitor) => [monitor.id, option(monitor)]));
  const rows = rowChoices(draft).map(({ key, name, input }) => [key, name ?? monitors.get(input.monitorId)?.text]);
  return html`
    <${Card}
      title="What to compare"
      about="Each extra measure makes a winner a little harder to prove, so choose the few that matter."
    >
      <div class="columns">
        <${Field} group label="Goals">
          <${Checklist}
            label="Goals"
            options=${goals}
            chosen=${draft.goalNames}
            onChange=${(goalNames) => change({ goalNames })}
            empty=${inArms.length ? "These agents' calls declare no goals." : "Choose an agent to see its goals."}
          />
        <//>
        <${Field} group label="Monitors">
          <${Loaded} query=${listed}>
            ${() => html`
              <${Checklist}
                label="Monitors"
                options=${[...monitors.values()]}
                chosen=${draft.monitorIds}
                onChange=${(monitorIds) => change({ monitorIds })}
                empty="There are no monitors yet."
              />
            `}
          <//>
        <//>
      </div>
      ${
        outcomes.length > 0 &&
        html`
          <${Field} group label="Outcomes">
            <${Checklist}
              label="Outcomes"
              options=${outcomes}
              chosen=${draft.outcomeNames}
              onChange=${(outcomeNames) => change({ outcomeNames })}
            />
          <//>
        `
      }
      <${Field} group label="Latency and cost">
        <${Checklist}
          label="Latency and cost"
          options=${Object.entries(METRICS).map(([value, { text }]) => ({ value, text }))}
          chosen=${draft.metrics}
          onChange=${(metrics) => change({ metrics })}
        />
      <//>
      <${Field} group label="Primary measure" hint="It decides, and the others guard against harm. Choose it before you look.">
        <${Select}
          label="Primary measure"
          blank="None"
          value=${rows.some(([key]) => key === draft.primaryKey) ? draft.primaryKey : ""}
          options=${rows}
          onChange=${(primaryKey) => change({ primaryKey })}
        />
      <//>
    <//>
  `;
}

const SharedCalls = ({ value, onChange }) => html`
  <${Card}
    title="The arms have no agent in common"
    about="Different agents usually get different kinds of call, so no winner is named unless they share the same calls."
  >
    <${Checkbox} checked=${value} onChange=${onChange}>Calls are split between these agents at random<//>
  <//>
`;

const WhichCalls = ({ draft, field, marked }) => html`
  <${Card} title="Which calls" about="Every call of the arms' versions takes part, unless you narrow them here.">
    <${DimensionsField} agentId=${draft.armA.groups[0]?.agentId} ...${field("dimensions")} />
    ${
      marked.length > 0 &&
      html`
        <${Field} group label="Part of the change" hint="The arms may differ in these dimensions.">
          <${Checklist}
            label="Part of the change"
            options=${marked.map((key) => ({ value: key, text: key }))}
            chosen=${draft.changeKeys}
            onChange=${field("changeKeys").onChange}
          />
        <//>
      `
    }
  <//>
`;

function Window({ start, isNew, onChange }) {
  const backDate = (earlier) => onChange(earlier ? inputTime(Date.now() - 7 * DAY_MS) : null);
  return html`
    <${Card}
      title="Start of the window"
      about="Calls that started from then on count, until you conclude the experiment."
    >
      <div class="row">
        ${
          isNew &&
          html`
            <${Choice}
              label="Start"
              value=${start !== null}
              options=${[
                [false, "Now"],
                [true, "Earlier"],
              ]}
              onChange=${backDate}
            />
          `
        }
        ${
          start !== null &&
          html`
            <${Input}
              type="datetime-local"
              aria-label="Start, in UTC"
              required
              max=${inputTime(Date.now())}
              defaultValue=${start}
              onChange=${onChange}
            />
            <small>UTC</small>
          `
        }
      </div>
    <//>
  `;
}

function Editor({ experiment, agents }) {
  const params = useParams();
  const [draft, change, field] = useDraft(experiment ? draftOf(experiment) : newDraft(params, agents));
  const { name, description, armA, armB, monitorIds, goalNames, start } = draft;

  function armInput(side, arm) {
    if (!versionIds(arm).length) throw new Error(`Choose at least one version for arm ${side}.`);
    return { label: arm.label.trim() || side, promptVersionIds: versionIds(arm) };
  }
  function input() {
    // The input drops seconds, so a start that was not touched is not sent.
    const isMoved = start && start !== (experiment && inputTime(experiment.startsAt));
    const startsAt = isMoved ? `${start}:00Z` : undefined;
    const arms = { armA: armInput("A", armA), armB: armInput("B", armB) };
    const rows = rowChoices(draft);
    if (!rows.length) throw new Error("Choose at least one thing to compare.");
    return {
      name,
      description,
      monitorIds,
      goalNames,
      dimensions: draft.dimensions,
      changeKeys: draft.changeKeys,
      startsAt,
      outcomeNames: draft.outcomeNames,
      metrics: draft.metrics,
      primary: rows.find(({ key }) => key === draft.primaryKey)?.input ?? null,
      agentsShareCalls: draft.agentsShareCalls,
      ...arms,
    };
  }
  return html`
    <${Form}
      what="experiment"
      item=${experiment}
      create=${CREATE}
      update=${UPDATE}
      input=${input}
      ...${{ query: EXPERIMENT, factsOf, draftOf, draft, change }}
    >
      ${
        experiment &&
        html`
          <${Notice}>
            Trying several starts, arms or measures finds false winners, so each such change stays on the experiment's
            page.
          <//>
        `
      }
      <${Card}>
        <${NameField} placeholder="Read the amount back before a refund" ...${field("name")} />
        <${Field} label="Description">
          <${TextArea} rows="2" placeholder="What changed, and what you expect" ...${field("description")} />
        <//>
      <//>
      <div class="columns">
        <${ArmFields} side="A" arm=${armA} other=${armB} agents=${agents} onChange=${(armA) => change({ armA })} />
        <${ArmFields} side="B" arm=${armB} other=${armA} agents=${agents} onChange=${(armB) => change({ armB })} />
      </div>
      ${
        hasNoAgentInCommon(draft) &&
        html`
          <${SharedCalls} ...${field("agentsShareCalls")} />
        `
      }
      <${WhichCalls} draft=${draft} field=${field} marked=${experiment?.changeKeys ?? []} />
      <${Measures} draft=${draft} change=${change} agents=${agents} attached=${experiment?.monitors ?? []} />
      <${Window} start=${start} isNew=${!experiment} onChange=${(start) => change({ start })} />
    <//>
  `;
}

const WithAgents = ({ item }) => html`
  <${Loaded} query=${useAgentsWithGoals()}>
    ${(agents) => html`
      <${Editor} experiment=${item} agents=${agents} />
    `}
  <//>
`;

export const ExperimentEditor = ({ id }) => html`
  <${EditorPage} narrow what="experiment" id=${id} query=${EXPERIMENT} editor=${WithAgents} />
`;
