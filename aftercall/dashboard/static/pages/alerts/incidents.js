import { Chip, Moment } from "../../components/chips.js";
import { Card } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Pager, Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { duration, plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";

gql`fragment Event on AlertEvent { at summary attempts deliveredAt error }`;

const INCIDENTS = gql`query Incidents($alertId: ID, $after: String) {
  incidents(alertId: $alertId, first: 20, after: $after) {
    nodes { number alert { id name } opened { ...Event } cleared { ...Event } } pageInfo { ...More }
  }
}`;

function Delivery({ incident: { opened, cleared } }) {
  const waiting = [opened, cleared].find((event) => event && !event.deliveredAt);
  if (!waiting) return "Delivered";
  return waiting.error
    ? html`
        <${Titled} title="Failed ${plural(waiting.attempts, "time")}" note=${waiting.error} />
      `
    : "Sending…";
}

const COLUMNS = [
  {
    title: "Incident",
    kind: "fill",
    cell: ({ alert, number, opened }) => html`
      <${Titled} title="${alert?.name} #${number}" note=${opened.summary} />
    `,
  },
  {
    title: "State",
    cell: ({ cleared }) =>
      cleared
        ? html`
            <${Chip} icon="check" title=${cleared.summary}>Cleared<//>
          `
        : html`
            <${Chip} tone="bad" icon="alerts">Open<//>
          `,
  },
  {
    title: "Opened",
    kind: "optional muted",
    cell: ({ opened }) => html`
      <${Moment} time=${opened.at} />
    `,
  },
  {
    title: "Lasted",
    kind: "number optional muted",
    cell: ({ opened, cleared }) => duration(cleared && Date.parse(cleared.at) - Date.parse(opened.at)),
  },
  {
    title: "Webhook",
    kind: "muted",
    cell: (incident) => html`
      <${Delivery} incident=${incident} />
    `,
  },
];

export function Incidents({ alertId }) {
  const query = useQuery(INCIDENTS, { alertId, after: useParams().older });
  const link = alertId ? undefined : ({ alert }) => href(alert ? ["alerts", alert.id] : ["alerts"]);
  return html`
    <${Card} flush title="Incidents">
      <${Loaded} query=${query}>
        ${({ incidents }) => html`
          <${Table}
            label="Incidents"
            rows=${incidents.nodes}
            columns=${COLUMNS}
            link=${link}
            empty=${html`
              <${Empty} icon="check" title="No incidents" />
            `}
          />
          <${Pager} param="older" pageInfo=${incidents.pageInfo} />
        `}
      <//>
    <//>
  `;
}
