/** What the pages about outcomes share. */
import { Chip } from "../../components/chips.js";
import { scopedHref } from "../../components/filters.js";
import { Card } from "../../components/page.js";
import { Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { decimal, percent, plural, signed } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";

gql`fragment OutcomeSetup on OutcomeDefinition {
  name noAfterHours low high higherIsBetter onlyYes outOfRange version measure { isRate }
}`;
gql`fragment Link on GoalLink { goalName met { count mean } unmet { count mean } interval { low high } }`;

const OF_A_GOAL = gql`query OutcomesOfGoal($agentId: ID, $filter: SessionFilter) {
  outcomes(agentId: $agentId, first: 5) {
    ...OutcomeSetup measure { byGoal(agentId: $agentId, filter: $filter) { ...Link } }
  }
}`;

export const formatOf = ({ measure }) => (measure.isRate ? percent : decimal);

export function describe({ measure, noAfterHours, low, high, higherIsBetter }) {
  const wait = `${decimal(noAfterHours)} ${noAfterHours === 1 ? "hour" : "hours"}`;
  return [
    measure.isRate ? "Yes or no" : low == null ? "A number" : `From ${decimal(low)} to ${decimal(high)}`,
    !higherIsBetter && "lower is better",
    noAfterHours == null ? "silence is unknown" : `silence for ${wait} means ${measure.isRate ? "no" : "0"}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Finding({ outcome, link: { met, unmet, interval } }) {
  const gap = (value) => (outcome.measure.isRate ? `${signed(100 * value, 1)} points` : signed(value, 2));
  if (!interval || (interval.low <= 0 && interval.high >= 0))
    return html`
      <span class="muted">${interval ? "No clear difference" : "Too few calls"}</span>
    `;
  const isHigher = interval.low > 0;
  return html`
    <${Chip}
      tone=${isHigher === outcome.higherIsBetter ? "good" : "bad"}
      icon=${isHigher ? "up" : "down"}
      title="95% interval: ${gap(interval.low)} to ${gap(interval.high)}"
    >
      ${gap(met.mean - unmet.mean)}
    <//>
  `;
}

/** Each of `rows` is { name, outcome, link, href }, and `title` says what they are named by. */
export function GoalLinks({ title, rows }) {
  const side = (title, part) => ({
    title,
    kind: "number",
    cell: ({ outcome, link }) => html`
      <${Titled} title=${formatOf(outcome)(link[part].mean)} note=${plural(link[part].count, "call")} />
    `,
  });
  const columns = [
    {
      title,
      kind: "fill",
      cell: (row) => html`
        <${Titled} title=${row.name} />
        <span class="on-phone"><${Finding} ...${row} /></span>
      `,
    },
    side("When met", "met"),
    side("When unmet", "unmet"),
    {
      title: "Difference",
      kind: "optional",
      cell: (row) => html`
        <${Finding} ...${row} />
      `,
    },
  ];
  return (
    rows.length > 0 &&
    html`
      <${Card} flush title="Goals and outcomes" about="Do calls that meet a goal really do better? A link is no proof of cause.">
        <${Table} label="Goals and outcomes" rows=${rows} columns=${columns} link=${rows[0].href && ((row) => row.href)} />
      <//>
    `
  );
}

/** For a goal's page. It draws nothing for an agent with no outcomes. */
export function OutcomesOfGoal({ name, filters: { agentId, filter } }) {
  const { data } = useQuery(OF_A_GOAL, { agentId, filter }, { late: true });
  const rows = (data?.outcomes ?? []).flatMap((outcome) => {
    const link = outcome.measure.byGoal.find(({ goalName }) => goalName === name);
    const href = scopedHref(["outcomes", outcome.name], { agent: agentId });
    return link && !outcome.onlyYes ? [{ name: outcome.name, outcome, link, href }] : [];
  });
  return html`
    <${GoalLinks} title="Outcome" rows=${rows} />
  `;
}
