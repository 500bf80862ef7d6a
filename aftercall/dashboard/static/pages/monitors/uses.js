/** The experiments and alerts that an edit of a monitor touches. */
import { Failure, Notice } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useAll, useQuery } from "../../lib/query.js";
import { href } from "../../lib/router.js";

const EXPERIMENTS = gql`query ExperimentsOfMonitors($after: String) {
  experiments(first: 100, after: $after) { nodes { id name status monitors { id } } pageInfo { ...More } }
}`;
const ALERTS = gql`query AlertsOfMonitors { alerts { id name monitor { id } } }`;

const Named = ({ section, items, children }) =>
  items.length > 0 &&
  html`
    <p>
      ${children}${" "}
      ${items.map(
        ({ id, name }, at) => html`
          ${at > 0 && ", "}
          <a href=${href([section, id])} target="_blank">${name}</a>
        `,
      )}
    </p>
  `;

export function MonitorUses({ id, isChanged }) {
  const allExperiments = useAll(EXPERIMENTS, {}, (data) => data.experiments);
  const allAlerts = useQuery(ALERTS);
  const experiments = allExperiments.data?.filter(({ monitors }) => monitors.some((one) => one.id === id)) ?? [];
  const alerts = allAlerts.data?.alerts.filter(({ monitor }) => monitor?.id === id) ?? [];
  const that = (status) => experiments.filter((experiment) => experiment.status === status);
  return html`
    <${Failure} error=${allExperiments.error ?? allAlerts.error} />
    ${
      experiments.length + alerts.length > 0 &&
      html`
        <${Notice} tone=${isChanged ? "warn" : "info"}>
          <${Named} section="experiments" items=${that("RUNNING")}>Running experiments follow any change:<//>
          <${Named} section="alerts" items=${alerts}>Alerts follow any change, and keep their thresholds:<//>
          <${Named} section="experiments" items=${that("CONCLUDED")}>Concluded experiments keep their definition:<//>
        <//>
      `
    }
  `;
}
