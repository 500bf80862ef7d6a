import { Moment } from "../../components/chips.js";
import { ActionButton } from "../../components/controls.js";
import { Card, Facts, NotFound, Page } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { deliveryFact, isSending, NewSecret, WebhookActions } from "../../components/webhook.js";
import { gql, mutate } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { Preview } from "./preview.js";
import { agentsOf, describe } from "./schedule.js";

const DIGEST = gql`query Digest($id: ID!) {
  digest(id: $id) {
    ...DigestSetup nextAt lastScheduled { at deliveredAt error } lastRequested { at deliveredAt error }
  }
}`;
const SEND = gql`mutation SendDigest($id: ID!) { digestSend(id: $id) { userErrors { message } } }`;
const DELETE = gql`mutation DeleteDigest($id: ID!) { digestDelete(id: $id) { userErrors { message } } }`;
export const UPDATE = gql`mutation UpdateDigest($id: ID!, $input: DigestUpdateInput!, $version: String) {
  digestUpdate(id: $id, input: $input, version: $version) { digest { id } userErrors { ...Mistake } }
}`;

function Status({ digest }) {
  const next = html`
    <${Moment} time=${digest.nextAt} />
  `;
  const facts = [
    ["Next", digest.nextAt ? next : "It is turned off."],
    ["Agents", agentsOf(digest)],
    ["Sends to", digest.webhookHost],
    ["Last scheduled", deliveryFact(digest.lastScheduled)],
    ["Last on request", deliveryFact(digest.lastRequested)],
  ];
  return html`
    <${Card}
      title="Status"
      actions=${html`
        <${ActionButton} action=${() => mutate(SEND, { id: digest.id })}>Send now<//>
      `}
    >
      <${Facts} facts=${facts} />
    <//>
  `;
}

export function DigestPage({ id }) {
  const query = useQuery(DIGEST, { id }, { every: (data) => isSending(data.digest?.lastRequested) && 1 });
  const digest = query.data?.digest;
  if (digest === null)
    return html`
      <${NotFound} what="digest" />
    `;
  return html`
    <${Page}
      title=${digest?.name ?? "Digest"}
      trail=${[["Digests", ["digests"]]]}
      about=${digest && `${describe(digest)}.`}
      actions=${
        digest &&
        html`
          <${WebhookActions}
            what="digest"
            item=${digest}
            update=${UPDATE}
            remove=${DELETE}
            consequence="Nothing more is sent."
          />
        `
      }
    >
      <${NewSecret} what="digest" />
      <${Loaded} query=${query}>
        ${() => html`
          <${Status} digest=${digest} />
          <${Preview} agentIds=${digest.agentIds} />
        `}
      <//>
    <//>
  `;
}
