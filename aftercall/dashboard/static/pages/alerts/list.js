import { Button } from "../../components/controls.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href } from "../../lib/router.js";
import { Incidents } from "./incidents.js";
import { AlertState, describe, reading } from "./rule.js";

const ALERTS = gql`query Alerts { alerts { ...AlertState } }`;

function Reading({ alert }) {
  const [title, note] = reading(alert);
  return html`
    <${Titled} title=${title} note=${note} />
  `;
}

const COLUMNS = [
  {
    title: "Rule",
    kind: "fill",
    cell: (alert) => html`
      <${Titled} title=${alert.name} note=${describe(alert)} />
    `,
  },
  {
    title: "State",
    cell: (alert) => html`
      <${AlertState} alert=${alert} />
    `,
  },
  {
    title: "Now",
    kind: "number optional",
    cell: (alert) => html`
      <${Reading} alert=${alert} />
    `,
  },
  {
    title: "Sends to",
    kind: "optional muted",
    cell: (alert) => html`
      <span class="clip">${alert.webhookHost}</span>
    `,
  },
];

export function AlertsPage() {
  const empty = html`
    <${Empty} icon="alerts" title="No alerts yet">
      An alert sends a webhook, in a form that Slack accepts, when a rate drops or judging stalls, and another when it
      recovers.
    <//>
  `;
  return html`
    <${Page}
      title="Alerts"
      actions=${html`
        <${Button} needs="EDIT" kind="primary" icon="plus" href=${href(["alerts", "new"])}>New alert<//>
      `}
    >
      <${Loaded} query=${useQuery(ALERTS)}>
        ${({ alerts }) => html`
          <${Card} flush>
            <${Table}
              label="Alerts"
              rows=${alerts}
              columns=${COLUMNS}
              empty=${empty}
              link=${({ id }) => href(["alerts", id])}
            />
          <//>
          ${
            alerts.length > 0 &&
            html`
              <${Incidents} />
            `
          }
        `}
      <//>
    <//>
  `;
}
