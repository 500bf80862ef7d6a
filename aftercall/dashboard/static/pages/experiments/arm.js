/** The fields that set up an arm. */
import { Button, Checklist, Field, Input, Select } from "../../components/controls.js";
import { Card } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { useVersions } from "../../lib/choices.js";
import { agentName, ago, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";

gql`fragment ArmSetup on Arm { label promptVersions { id label agent { id name } } }`;

/** An arm's draft holds `groups`: each is an agent, with the versions chosen from it. */
export const NO_GROUP = { agentId: "", versionIds: [] };
export const versionIds = (arm) => arm.groups.flatMap((group) => group.versionIds);

export function armDraft({ label, promptVersions }) {
  const byAgent = Map.groupBy(promptVersions, (version) => version.agent.id);
  return {
    label,
    groups: [...byAgent].map(([agentId, versions]) => ({ agentId, versionIds: versions.map(({ id }) => id) })),
  };
}

function Versions({ group, taken, otherSide, onChange }) {
  const option = ({ id, label, sessionCount, lastCallAt }) => ({
    value: id,
    text: label,
    disabled: taken.includes(id),
    note: taken.includes(id) ? `In arm ${otherSide}` : `${plural(sessionCount, "call")} · ${ago(lastCallAt)}`,
  });
  return html`
    <${Loaded} query=${useVersions(group.agentId)}>
      ${(versions) => html`
        <${Checklist}
          label="Versions of ${group.agentId}"
          options=${versions.map(option)}
          chosen=${group.versionIds}
          onChange=${onChange}
          empty="No version of this agent has handled a call."
        />
      `}
    <//>
  `;
}

export function ArmFields({ side, arm, other, agents, onChange }) {
  const { label, groups } = arm;
  const setGroups = (groups) => onChange({ label, groups });
  const offered = (group) =>
    agents.filter(({ id }) => id === group.agentId || !groups.some(({ agentId }) => agentId === id));
  return html`
    <${Card} title="Arm ${side}">
      <${Field} label="Label">
        <${Input}
          maxlength="200"
          placeholder=${side === "A" ? "Current prompt" : "New prompt"}
          value=${label}
          onChange=${(label) => onChange({ label, groups })}
        />
      <//>
      ${groups.map(
        (group, at) => html`
          <${Field} group key=${at} label=${at ? "And agent" : "Agent"}>
            <div class="row tight">
              <${Select}
                label="Agent ${at + 1}"
                blank="Choose an agent…"
                required
                value=${group.agentId}
                options=${offered(group).map((agent) => [agent.id, agentName(agent)])}
                onChange=${(agentId) => setGroups(groups.with(at, { agentId, versionIds: [] }))}
              />
              ${
                groups.length > 1 &&
                html`
                  <${Button}
                    kind="quiet"
                    icon="trash"
                    label="Remove agent ${at + 1}"
                    onClick=${() => setGroups(groups.toSpliced(at, 1))}
                  />
                `
              }
            </div>
            ${
              group.agentId &&
              html`
                <${Versions}
                  key=${group.agentId}
                  group=${group}
                  taken=${versionIds(other)}
                  otherSide=${side === "A" ? "B" : "A"}
                  onChange=${(versionIds) => setGroups(groups.with(at, { ...group, versionIds }))}
                />
              `
            }
          <//>
        `,
      )}
      ${
        groups.length < agents.length &&
        groups.every((group) => group.agentId) &&
        html`
          <div>
            <${Button} kind="quiet" icon="plus" onClick=${() => setGroups([...groups, NO_GROUP])}>Add another agent<//>
          </div>
        `
      }
    <//>
  `;
}
