import { Field, Select } from "../../components/controls.js";
import { AgentsField, checkedAgents, EditorPage, Form, NameField } from "../../components/editor.js";
import { Card } from "../../components/page.js";
import { newSecret, WebhookField } from "../../components/webhook.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useDraft } from "../../lib/query.js";
import { UPDATE } from "./digest.js";
import { Preview } from "./preview.js";
import { agentsOf, describe, onTheHour, WEEKDAYS } from "./schedule.js";

const DIGEST = gql`query DigestToEdit($id: ID!) { digest(id: $id) { ...DigestSetup } }`;
const CREATE = gql`mutation CreateDigest($input: DigestCreateInput!, $requestId: String) {
  digestCreate(input: $input, requestId: $requestId) { digest { id } signingSecret userErrors { message } }
}`;

const HOURS = Array.from({ length: 24 }, (_, hour) => [`${hour}`, onTheHour(hour)]);
const zones = () => [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone, zone]);

const draftOf = (digest) => ({
  name: digest?.name ?? "Weekly digest",
  agentIds: digest?.agentIds ?? null,
  weekday: digest?.weekday ?? "MONDAY",
  hour: `${digest?.hour ?? 9}`,
  timeZone: digest?.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
  webhookUrl: "",
});

const factsOf = (digest) => [
  ["Name", digest.name],
  ["When", describe(digest)],
  ["Agents", agentsOf(digest)],
  ["Sends to", digest.webhookHost],
  ["State", digest.enabled ? "On" : "Off"],
];

function Editor({ item: digest }) {
  const [draft, change, field] = useDraft(draftOf(digest));
  const input = () => ({
    ...draft,
    agentIds: checkedAgents(draft.agentIds) ?? [],
    hour: +draft.hour,
    webhookUrl: draft.webhookUrl || undefined,
  });
  const select = (label, name, options) => html`
    <${Field} label=${label}><${Select} label=${label} options=${options} ...${field(name)} /><//>
  `;
  return html`
    <${Form}
      what="digest"
      item=${digest}
      create=${CREATE}
      update=${UPDATE}
      input=${input}
      onSaved=${(saved) => newSecret.set(saved.signingSecret)}
      ...${{ query: DIGEST, factsOf, draftOf, draft, change }}
    >
      <${Card}>
        <${NameField} ...${field("name")} />
        <div class="row wide">
          ${select("Day", "weekday", WEEKDAYS)} ${select("Hour", "hour", HOURS)}
          ${select("Time zone", "timeZone", zones())}
        </div>
        <${AgentsField} ...${field("agentIds")} />
        <${WebhookField} host=${digest?.webhookHost} ...${field("webhookUrl")} />
      <//>
    <//>
    ${
      draft.agentIds?.length !== 0 &&
      html`
        <${Preview} agentIds=${draft.agentIds} />
      `
    }
  `;
}

export const DigestEditor = ({ id }) => html`
  <${EditorPage} narrow what="digest" id=${id} query=${DIGEST} editor=${Editor} />
`;
