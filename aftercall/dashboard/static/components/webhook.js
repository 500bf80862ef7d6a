/** What the pages of alerts and of digests show about their webhooks. */
import { mutate } from "../lib/api.js";
import { html, useEffect } from "../lib/preact.js";
import { href } from "../lib/router.js";
import { store } from "../lib/store.js";
import { Ago } from "./chips.js";
import { Code } from "./code.js";
import { ActionButton, Button, Field, Input } from "./controls.js";
import { DeleteButton } from "./dialog.js";

/** The API gives a signing secret once. It is kept from the form until the page that shows it is left. */
export const newSecret = store(null);

export function NewSecret({ what }) {
  const secret = newSecret.use();
  useEffect(() => () => newSecret.set(null), []);
  return (
    secret &&
    html`
      <${Code} title="Signing secret. It verifies this ${what}'s webhooks, and is shown only now." text=${secret} />
    `
  );
}

/** Deletes, turns off or edits an alert or a digest. `what` says which, and `update` and `remove` are its mutations. */
export const WebhookActions = ({ what, item: { id, enabled }, update, remove, consequence }) => html`
  <${DeleteButton} what=${what} consequence=${consequence} mutation=${remove} id=${id} back=${[`${what}s`]} />
  <${ActionButton}
    icon=${enabled ? "pause" : "play"}
    action=${() => mutate(update, { id, input: { enabled: !enabled } })}
  >
    ${enabled ? "Turn off" : "Turn on"}
  <//>
  <${Button} needs="EDIT" icon="edit" href=${href([`${what}s`, id, "edit"])}>Edit<//>
`;

export const isSending = (delivery) => !!delivery && !delivery.deliveredAt && !delivery.error;

/** A value for `Facts`, which leaves it out if nothing has been sent. */
export function deliveryFact(delivery) {
  if (!delivery || isSending(delivery)) return delivery && "Sending…";
  return html`
    ${delivery.deliveredAt ? "Delivered" : "Failed"}${" "}
    <${Ago} time=${delivery.deliveredAt ?? delivery.at} />
    ${delivery.error && `. ${delivery.error}`}
  `;
}

/** `host` is that of the URL which is saved, if there is one. */
export const WebhookField = ({ host, ...input }) => html`
  <${Field}
    label="Webhook URL"
    hint="A Slack incoming webhook works as it is. No transcript text is sent, and the URL is never shown again."
  >
    <${Input}
      type="url"
      required=${!host}
      placeholder=${host ? `Leave empty to keep sending to ${host}` : "https://…"}
      ...${input}
    />
  <//>
`;
