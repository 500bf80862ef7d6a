import { Chip, Moment } from "../../components/chips.js";
import { Button } from "../../components/controls.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Pager, Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";
import { ExperimentState } from "./experiment.js";

const EXPERIMENTS = gql`query Experiments($after: String) {
  experiments(first: 10, after: $after) {
    nodes { id name status startsAt armA { label } armB { label } }
    pageInfo { ...More }
  }
}`;
// Results read every call in the window, so the list is drawn without waiting for them.
const STANDINGS = gql`query Standings($after: String) {
  experiments(first: 10, after: $after) { nodes { id results { verdict } } }
}`;

const OTHERWISE = [
  ["WINNER_WITHHELD", "Winner withheld", "warn"],
  ["NO_CLEAR_DIFFERENCE", "No clear difference"],
  ["NEEDS_CALLS", "Needs more calls"],
];

function Standing({ experiment, results }) {
  if (!results)
    return html`
      <span class="muted">…</span>
    `;
  const rows = (verdict) => results.filter((row) => row.verdict === verdict).length;
  const leads = [
    [experiment.armA, rows("A_WINS")],
    [experiment.armB, rows("B_WINS")],
  ].filter(([, won]) => won);
  const [, text = "Nothing to compare", tone] = OTHERWISE.find(([verdict]) => rows(verdict)) ?? [];
  if (!leads.length)
    return html`
      <${Chip} tone=${tone}>${text}<//>
    `;
  return html`
    <span class="chips">
      ${leads.map(
        ([arm, won]) => html`
          <${Chip} tone="good" icon="check" title="On ${won} of ${plural(results.length, "measure")}">
            ${arm.label} is ahead
          <//>
        `,
      )}
    </span>
  `;
}

export function ExperimentsPage() {
  const { after } = useParams();
  const query = useQuery(EXPERIMENTS, { after });
  const standings = useQuery(STANDINGS, { after });
  const resultsOf = ({ id }) => standings.data?.experiments.nodes.find((node) => node.id === id)?.results;
  const columns = [
    {
      title: "Experiment",
      kind: "fill",
      cell: ({ name, armA, armB }) => html`
        <${Titled} title=${name} note="${armA.label} against ${armB.label}" />
      `,
    },
    {
      title: "Result",
      cell: (experiment) =>
        standings.error
          ? "–"
          : html`
              <${Standing} experiment=${experiment} results=${resultsOf(experiment)} />
            `,
    },
    {
      title: "Status",
      kind: "optional",
      cell: (experiment) => html`
        <${ExperimentState} experiment=${experiment} />
      `,
    },
    {
      title: "Window opened",
      kind: "number optional muted",
      cell: ({ startsAt }) => html`
        <${Moment} time=${startsAt} />
      `,
    },
  ];
  const empty = html`
    <${Empty} icon="experiments" title="No experiments yet">
      An experiment compares prompt versions on the real calls that they handled, and says when a difference is more
      than chance.
    <//>
  `;
  return html`
    <${Page}
      title="Experiments"
      actions=${html`
        <${Button} kind="primary" icon="plus" href=${href(["experiments", "new"])}>New experiment<//>
      `}
    >
      <${Loaded} query=${query}>
        ${({ experiments }) => html`
          <${Card} flush>
            <${Table}
              label="Experiments"
              rows=${experiments.nodes}
              columns=${columns}
              empty=${empty}
              link=${({ id }) => href(["experiments", id])}
            />
            <${Pager} pageInfo=${experiments.pageInfo} />
          <//>
        `}
      <//>
    <//>
  `;
}
