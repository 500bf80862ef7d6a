import { Button, Input, TextArea } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { toast } from "../../components/toast.js";
import { gql, mutate } from "../../lib/api.js";
import { html, useState } from "../../lib/preact.js";

const SET_GOALS = gql`mutation SetGoals($input: AgentGoalsSetInput!) {
  agentGoalsSet(input: $input) { userErrors { message } }
}`;
const BLANK = { name: "", description: "" };

export function GoalsEditor({ agent, onClose }) {
  const [goals, setGoals] = useState(agent.goals.length ? agent.goals : [BLANK]);
  const isFilled = ({ name, description }) => !!(name + description).trim();
  const change = (at, changes) => setGoals((last) => last.with(at, { ...last[at], ...changes }));
  async function save() {
    await mutate(SET_GOALS, { input: { agentId: agent.id, goals: goals.filter(isFilled) } });
    toast("Goals saved");
  }
  return html`
    <${Dialog} wide title="Goals set on this agent" submit="Save goals" onSubmit=${save} onClose=${onClose}>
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
            <${TextArea}
              aria-label="Description of goal ${at + 1}"
              rows="2"
              required=${isFilled(goal)}
              placeholder="The agent confirms the account number before any change"
              value=${goal.description}
              onChange=${(description) => change(at, { description })}
            />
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
    <//>
  `;
}
