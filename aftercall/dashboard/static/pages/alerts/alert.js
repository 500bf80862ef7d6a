import { CallTable } from "../../components/calls.js";
import { ActionButton } from "../../components/controls.js";
import { Card, Facts, NotFound, Page } from "../../components/page.js";
import { Empty, Loaded, Notice } from "../../components/states.js";
import { deliveryFact, isSending, NewSecret, WebhookActions } from "../../components/webhook.js";
import { gql, mutate } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";
import { Incidents } from "./incidents.js";
import { AlertState, describe, reading } from "./rule.js";

const ALERT = gql`query Alert($id: ID!) { alert(id: $id) { ...AlertState lastTest { ...Event } } }`;
const CALLS = gql`query AlertCalls($id: ID!, $after: String) {
  alert(id: $id) { sessions(first: 25, after: $after) { ...CallPage nodes { agent { id name } } } }
}`;
const TEST = gql`mutation TestAlert($id: ID!) { alertTest(id: $id) { userErrors { message } } }`;
const DELETE = gql`mutation DeleteAlert($id: ID!) { alertDelete(id: $id) { userErrors { message } } }`;
export const UPDATE = gql`mutation UpdateAlert($id: ID!, $input: AlertUpdateInput!, $version: String) {
  alertUpdate(id: $id, input: $input, version: $version) { alert { id } userErrors { ...Mistake } }
}`;

function Status({ alert }) {
  const { id, webhookHost, lastTest } = alert;
  const facts = [
    ["Now", reading(alert).join(" ")],
    ["Sends to", webhookHost],
    ["Last test", deliveryFact(lastTest)],
  ];
  return html`
    <${Card}
      title="Status"
      actions=${html`
        <${ActionButton} action=${() => mutate(TEST, { id })}>Send a test<//>
      `}
    >
      <${Facts} facts=${facts} />
    <//>
  `;
}

function Calls({ alert: { id, agentId } }) {
  const query = useQuery(CALLS, { id, after: useParams().after });
  const empty = html`
    <${Empty} title="No calls count in this window yet" />
  `;
  return html`
    <${Card} flush title="Calls in the window" about="The figure above is over these.">
      <${Loaded} query=${query}>
        ${({ alert }) =>
          alert &&
          html`
            <${CallTable} page=${alert.sessions} withAgent=${!agentId} empty=${empty} />
          `}
      <//>
    <//>
  `;
}

export function AlertPage({ id }) {
  const query = useQuery(ALERT, { id }, { every: (data) => isSending(data.alert?.lastTest) && 1 });
  const alert = query.data?.alert;
  if (alert === null)
    return html`
      <${NotFound} what="alert" />
    `;
  return html`
    <${Page}
      title=${alert?.name ?? "Alert"}
      trail=${[["Alerts", ["alerts"]]]}
      about=${alert && `${describe(alert)}.`}
      badges=${
        alert &&
        html`
          <${AlertState} alert=${alert} />
        `
      }
      actions=${
        alert &&
        html`
          <${WebhookActions}
            what="alert"
            item=${alert}
            update=${UPDATE}
            remove=${DELETE}
            consequence="Its incidents go with it, and nothing more is sent."
          />
        `
      }
    >
      <${NewSecret} what="alert" />
      <${Loaded} query=${query}>
        ${() => html`
          ${
            alert.idleReason &&
            html`
              <${Notice} tone="warn">
                This alert cannot fire. ${alert.idleReason}${" "}
                <a href=${href(["monitors", alert.monitor.id])}>Open the monitor</a>
              <//>
            `
          }
          <${Status} alert=${alert} />
          <${Incidents} alertId=${id} />
          ${
            alert.kind !== "STALLED" &&
            html`
              <${Calls} alert=${alert} />
            `
          }
        `}
      <//>
    <//>
  `;
}
