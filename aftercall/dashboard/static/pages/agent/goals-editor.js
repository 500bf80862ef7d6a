import { Conflict, merged, useVersioned } from "../../components/conflict.js";
import { Button, Input, TextArea } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { Loaded } from "../../components/states.js";
import { toast } from "../../components/toast.js";
import { gql, mutate, request } from "../../lib/api.js";
import { withCondition } from "../../lib/format.js";
import { html, useState } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";

const GOALS = gql`query GoalsToEdit($id: ID!) { agent(id: $id) { id version: goalsVersion goals { name description when } } }`;
const SET_GOALS = gql`mutation SetGoals($input: AgentGoalsSetInput!, $version: String) {
  agentGoalsSet(input: $input, version: $version) { userErrors { ...Mistake } }
}`;
const TITLE = "Goals set on this agent";
const BLANK = { name: "", description: "", when: "" };

const byName = (goals) => new Map(goals.map(({ name, description, when }) => [name.trim(), withCondition(description, when)]));

function Editor({ agent, onClose }) {
  const [goals, setGoals] = useState(agent.goals.length ? agent.goals : [BLANK]);
  const isFilled = ({ name, description, when }) => !!(name + description + (when ?? "")).trim();
  const change = (at, changes) => setGoals((last) => last.with(at, { ...last[at], ...changes }));
  const filled = goals.filter(isFilled);
  const { save, changes } = useVersioned({
    item: agent,
    factsOf: ({ goals }) => byName(goals),
    reload: async () => (await request(GOALS, { id: agent.id })).agent,
    onNewer(before, after) {
      const both = merged(...[before.goals, filled, after.goals].map(byName));
      const known = [...filled, ...after.goals];
      setGoals(both.map(([name, wording]) => known.find((goal) => byName([goal]).get(name) === wording)));
    },
  });
  async function send(version) {
    await mutate(SET_GOALS, { input: { agentId: agent.id, goals: filled }, version });
    toast("Goals saved");
  }
  return html`
    <${Dialog} wide title=${TITLE} submit="Save goals" onSubmit=${() => save(send)} onClose=${onClose}>
      <p class="muted">
        Calls that end from now on get these, beside the goals in their tags. Describe what the transcript would show.
      </p>
      ${goals.map(
        (goal, at) => html`
          <div class="goal-row">
            <${Input}
              aria-label="Name of goal ${at + 1}"
              placeholder="Name"
              required=${isFilled(goal)}
              pattern="[^:]+"
              title="A name has no colon."
              value=${goal.name}
              onChange=${(name) => change(at, { name })}
            />
            <div class="goal-wording">
              <${TextArea}
                aria-label="Description of goal ${at + 1}"
                rows="2"
                required=${isFilled(goal)}
                placeholder="The agent confirms the account number before any change"
                value=${goal.description}
                onChange=${(description) => change(at, { description })}
              />
              <${Input}
                aria-label="Condition of goal ${at + 1}"
                placeholder="Only when… (optional)"
                value=${goal.when ?? ""}
                onChange=${(when) => change(at, { when })}
              />
            </div>
            <${Button}
              kind="quiet"
              icon="trash"
              label="Remove goal ${at + 1}"
              onClick=${() => setGoals(goals.toSpliced(at, 1))}
            />
          </div>
        `,
      )}
      <div><${Button} icon="plus" onClick=${() => setGoals([...goals, BLANK])}>Add a goal<//></div>
      <${Conflict} changes=${changes} />
    <//>
  `;
}

/** It reads the goals afresh, since the page behind may have been open for long. */
export function GoalsEditor({ agent: { id }, onClose }) {
  const query = useQuery(GOALS, { id }, { live: false });
  const agent = query.data?.agent;
  return agent
    ? html`
        <${Editor} agent=${agent} onClose=${onClose} />
      `
    : html`
        <${Dialog} wide title=${TITLE} onClose=${onClose}><${Loaded} query=${query} /><//>
      `;
}
