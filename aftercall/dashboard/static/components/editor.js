/** The page and form that create or edit a monitor, an experiment, an alert or a digest. `what` says which. */
import { mutate, refresh, request } from "../lib/api.js";
import { useAgents } from "../lib/choices.js";
import { agentName } from "../lib/format.js";
import { html, useState } from "../lib/preact.js";
import { useAction, useQuery } from "../lib/query.js";
import { href, navigate } from "../lib/router.js";
import { Conflict, mergedDraft, useVersioned } from "./conflict.js";
import { Button, Checklist, Choice, Field, Input } from "./controls.js";
import { NotFound, Page } from "./page.js";
import { Failure, Loaded } from "./states.js";

/** With an `id`, its `editor` gets what `query` finds as `item`. */
export function EditorPage({ what, id, query, editor, narrow }) {
  const result = useQuery(query, { id }, { skip: !id, live: false });
  const item = result.data?.[what];
  if (item === null)
    return html`
      <${NotFound} what=${what} />
    `;
  const section = `${what}s`;
  const trail = [
    [section[0].toUpperCase() + section.slice(1), [section]],
    ...(item ? [[item.name, [section, id]]] : []),
  ];
  const form = () => html`
    <${editor} item=${item} />
  `;
  return html`
    <${Page} narrow=${narrow} title=${id ? "Edit" : `New ${what}`} trail=${trail}>
      ${
        id
          ? html`
              <${Loaded} query=${result}>${form}<//>
            `
          : form()
      }
    <//>
  `;
}

// `randomUUID` exists only on https and localhost.
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Sends `input()` to the mutation `update`, or with no `item` to `create`, which also takes the `fixed` fields.
 * If someone else saved first, `query` reads their version, `factsOf(item)` tells what they changed, and
 * `draftOf(item)` is merged into the `draft` through `change`.
 */
export function Form({ what, item, create, update, input, fixed, onSaved, children, ...onConflict }) {
  const { query, factsOf, draftOf, draft, change } = onConflict;
  const { run, busy, error } = useAction();
  const [requestId] = useState(randomId);
  const { save, changes } = useVersioned({
    item,
    factsOf,
    reload: async () => (await request(query, { id: item.id }))[what],
    onNewer(before, after) {
      change(mergedDraft(draftOf(before), draft, draftOf(after)));
      refresh();
    },
  });
  const section = `${what}s`;
  function send(event) {
    event.preventDefault();
    run(async () => {
      const saved = await (item
        ? save((version) => mutate(update, { id: item.id, input: input(), version }))
        : mutate(create, { input: { ...input(), ...fixed }, requestId }));
      if (!saved) return;
      onSaved?.(saved);
      navigate(href([section, saved[what].id]));
    });
  }
  return html`
    <form class="stack" onSubmit=${send}>
      ${children}
      <${Conflict} changes=${changes} />
      <${Failure} error=${error} />
      <div class="row end">
        <${Button} href=${href(item ? [section, item.id] : [section])}>Cancel<//>
        <${Button} type="submit" kind="primary" busy=${busy}>${item ? "Save" : "Create"} ${what}<//>
      </div>
    </form>
  `;
}

export const NameField = (input) => html`
  <${Field} label="Name"><${Input} required maxlength="200" ...${input} /><//>
`;

export const KindField = ({ label, isFixed, ...choice }) => html`
  <${Field} group label=${label} hint=${isFixed && "This cannot change once it is saved."}>
    <${Choice} label=${label} disabled=${isFixed} ...${choice} />
  <//>
`;

/** Its value is null for all agents. */
export function AgentsField({ value: agentIds, onChange }) {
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

export function checkedAgents(agentIds) {
  if (agentIds?.length === 0) throw new Error("Choose at least one agent, or all agents.");
  return agentIds;
}
