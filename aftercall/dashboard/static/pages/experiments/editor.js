import { Checklist, Choice, Field, Input, TextArea } from "../../components/controls.js";
import { EditorPage, Form, NameField } from "../../components/editor.js";
import { Card } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { useAgentsWithGoals, useMonitors } from "../../lib/choices.js";
import { html } from "../../lib/preact.js";
import { useDraft } from "../../lib/query.js";
import { DAY_MS } from "../../lib/range.js";
import { useParams } from "../../lib/router.js";
import { KINDS } from "../monitors/check.js";
import { armDraft, ArmFields, NO_GROUP, versionIds } from "./arm.js";

const EXPERIMENT = gql`query ExperimentToEdit($id: ID!) {
  experiment(id: $id) { ...ExperimentSetup goalNames monitors { id name kind agentIds } }
}`;
const CREATE = gql`mutation CreateExperiment($input: ExperimentCreateInput!) {
  experimentCreate(input: $input) { experiment { id } userErrors { message } }
}`;
const UPDATE = gql`mutation UpdateExperiment($id: ID!, $input: ExperimentUpdateInput!) {
  experimentUpdate(id: $id, input: $input) { experiment { id } userErrors { message } }
}`;

/** As a datetime-local input holds it. */
function localTime(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** A link may name an agent and two of its versions. */
function newDraft({ agent, a, b }) {
  const arm = (id) => ({ label: "", groups: [agent && id ? { agentId: agent, versionIds: [id] } : NO_GROUP] });
  return { name: "", description: "", armA: arm(a), armB: arm(b), monitorIds: [], goalNames: [], start: null };
}

const draftOf = (experiment) => ({
  name: experiment.name,
  description: experiment.description ?? "",
  armA: armDraft(experiment.armA),
  armB: armDraft(experiment.armB),
  monitorIds: experiment.monitors.map(({ id }) => id),
  goalNames: experiment.goalNames,
  start: localTime(experiment.startsAt),
});

function Measures({ draft, change, agents, attached }) {
  const inArms = [draft.armA, draft.armB].flatMap((arm) => arm.groups.map(({ agentId }) => agentId)).filter(Boolean);
  const declared = agents.filter(({ id }) => inArms.includes(id)).flatMap((agent) => agent.goalNames);
  const goals = [...new Set([...declared, ...draft.goalNames])].sort().map((name) => ({ value: name, text: name }));
  const option = ({ id, name, kind, agentIds }) => {
    const applies = !agentIds || !inArms.length || agentIds.some((agentId) => inArms.includes(agentId));
    return { value: id, text: name, note: applies ? KINDS[kind] : "For other agents" };
  };
  // An attached monitor may have been archived since.
  const options = (listed) => [
    ...new Map([...listed, ...attached].map((monitor) => [monitor.id, option(monitor)])).values(),
  ];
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
          <${Loaded} query=${useMonitors()}>
            ${(monitors) => html`
              <${Checklist}
                label="Monitors"
                options=${options(monitors)}
                chosen=${draft.monitorIds}
                onChange=${(monitorIds) => change({ monitorIds })}
                empty="There are no monitors yet."
              />
            `}
          <//>
        <//>
      </div>
    <//>
  `;
}

function Window({ start, isNew, onChange }) {
  const backDate = (earlier) => onChange(earlier ? localTime(Date.now() - 7 * DAY_MS) : null);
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
              aria-label="Start, in your time zone"
              required
              max=${localTime(Date.now())}
              defaultValue=${start}
              onChange=${onChange}
            />
            <small>${Intl.DateTimeFormat().resolvedOptions().timeZone}</small>
          `
        }
      </div>
    <//>
  `;
}

function Editor({ experiment, agents }) {
  const params = useParams();
  const [draft, change, field] = useDraft(experiment ? draftOf(experiment) : newDraft(params));
  const { name, description, armA, armB, monitorIds, goalNames, start } = draft;

  function armInput(side, arm) {
    if (!versionIds(arm).length) throw new Error(`Choose at least one version for arm ${side}.`);
    return { label: arm.label.trim() || side, promptVersionIds: versionIds(arm) };
  }
  function input() {
    // The input drops seconds, so a start that was not touched is not sent.
    const isMoved = start && start !== (experiment && localTime(experiment.startsAt));
    const startsAt = isMoved ? new Date(start).toISOString() : undefined;
    return {
      name,
      description,
      monitorIds,
      goalNames,
      startsAt,
      armA: armInput("A", armA),
      armB: armInput("B", armB),
    };
  }
  return html`
    <${Form} what="experiment" item=${experiment} create=${CREATE} update=${UPDATE} input=${input}>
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
