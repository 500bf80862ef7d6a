import { Moment } from "../../components/chips.js";
import { Button } from "../../components/controls.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Pager, Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";
import { decisionLook } from "./decision.js";
import { ExperimentState } from "./experiment.js";
import { hasWinner, VerdictChip, verdictLook, WITHOUT_WINNER } from "./verdict.js";

const EXPERIMENTS = gql`query Experiments($after: String) {
  experiments(first: 10, after: $after) {
    nodes { id name status startsAt armA { label } armB { label } }
    pageInfo { ...More }
  }
}`;
// Results read every call in the window, so the list is drawn without waiting for them.
const STANDINGS = gql`query Standings($after: String) {
  experiments(first: 10, after: $after) { nodes { id advice { decision summary } results { ...Standing isPrimary } } }
}`;

/** The decision, or else each kind of lead, or else the most telling other verdict. */
function chips(experiment, advice, results) {
  if (advice) {
    const primary = results.find((row) => row.isPrimary);
    return [{ look: decisionLook(experiment, advice.decision, primary), title: advice.summary }];
  }
  const other = WITHOUT_WINNER.find((verdict) => results.some((row) => row.verdict === verdict));
  const shown = results.filter(results.some(hasWinner) ? hasWinner : (row) => row.verdict === other);
  if (!shown.length) return [{ look: { text: "Nothing to compare" } }];
  const alike = Map.groupBy(shown, (row) => JSON.stringify(verdictLook(row, experiment)));
  return [...alike.values()].map((rows) => ({
    look: verdictLook(rows[0], experiment),
    title: rows.map(({ name, summary, caveats }) => [`${name}: ${summary}.`, ...caveats].join(" ")).join("\n"),
  }));
}

function Standing({ experiment, advice, results }) {
  if (!results)
    return html`
      <span class="muted">…</span>
    `;
  return html`
    <span class="chips standing">
      ${chips(experiment, advice, results).map(
        (chip) => html`
          <${VerdictChip} ...${chip} />
        `,
      )}
    </span>
  `;
}

export function ExperimentsPage() {
  const { after } = useParams();
  const query = useQuery(EXPERIMENTS, { after });
  const standings = useQuery(STANDINGS, { after });
  const standingOf = ({ id }) => standings.data?.experiments.nodes.find((node) => node.id === id);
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
              <${Standing} experiment=${experiment} ...${standingOf(experiment)} />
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
        <${Button} needs="EDIT" kind="primary" icon="plus" href=${href(["experiments", "new"])}>New experiment<//>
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
