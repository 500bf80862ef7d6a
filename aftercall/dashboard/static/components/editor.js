/** The page and form that create or edit a monitor, an experiment or an alert. `what` says which. */
import { mutate } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { useAction, useQuery } from "../lib/query.js";
import { href, navigate } from "../lib/router.js";
import { Button, Choice, Field, Input } from "./controls.js";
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

/** Sends `input()` to the mutation `update`, or with no `item` to `create`, which also takes the `fixed` fields. */
export function Form({ what, item, create, update, input, fixed, onSaved, children }) {
  const { run, busy, error } = useAction();
  const section = `${what}s`;
  function send(event) {
    event.preventDefault();
    run(async () => {
      const saved = await (item
        ? mutate(update, { id: item.id, input: input() })
        : mutate(create, { input: { ...input(), ...fixed } }));
      onSaved?.(saved);
      navigate(href([section, saved[what].id]));
    });
  }
  return html`
    <form class="stack" onSubmit=${send}>
      ${children}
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
