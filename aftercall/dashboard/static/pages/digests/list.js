import { Button } from "../../components/controls.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { deliveryFact } from "../../components/webhook.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href } from "../../lib/router.js";
import { describe } from "./schedule.js";

const DIGESTS = gql`query Digests { digests { ...DigestSetup lastScheduled { at deliveredAt error } } }`;

const COLUMNS = [
  {
    title: "Digest",
    kind: "fill",
    cell: (digest) => html`
      <${Titled} title=${digest.name} note=${digest.enabled ? describe(digest) : "Off"} />
    `,
  },
  { title: "Last", kind: "optional muted", cell: (digest) => deliveryFact(digest.lastScheduled) ?? "Not yet" },
  {
    title: "Sends to",
    kind: "optional muted",
    cell: (digest) => html`
      <span class="clip">${digest.webhookHost}</span>
    `,
  },
];

export function DigestsPage() {
  const empty = html`
    <${Empty} icon="digests" title="No digests yet">
      Once a week, a digest tells a Slack channel how the rates have changed, what stands out, and what experiments have
      decided.
    <//>
  `;
  return html`
    <${Page}
      title="Digests"
      actions=${html`
        <${Button} needs="EDIT" kind="primary" icon="plus" href=${href(["digests", "new"])}>New digest<//>
      `}
    >
      <${Loaded} query=${useQuery(DIGESTS)}>
        ${({ digests }) => html`
          <${Card} flush>
            <${Table}
              label="Digests"
              rows=${digests}
              columns=${COLUMNS}
              empty=${empty}
              link=${({ id }) => href(["digests", id])}
            />
          <//>
        `}
      <//>
    <//>
  `;
}
