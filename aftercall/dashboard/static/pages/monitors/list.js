import { Chip } from "../../components/chips.js";
import { Button } from "../../components/controls.js";
import { Filter, FilterBar, scopedHref, useFilters } from "../../components/filters.js";
import { Sparkline } from "../../components/graphics.js";
import { Card, CountLink, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Pager, Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { count, decimal, percent } from "../../lib/format.js";
import { may } from "../../lib/me.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { href, useParams } from "../../lib/router.js";
import { describe, KINDS, measure, monitorAgents, MonitorState } from "./check.js";

const MONITORS = gql`query Monitors($archived: Boolean!, $filter: SessionFilter, $after: String) {
  monitors(archived: $archived, first: 20, after: $after) {
    nodes { ...MonitorSetup summary(filter: $filter) { ...Counts notApplicableCount days { day ...Counts } } }
    pageInfo { ...More }
  }
}`;

function Result({ monitor }) {
  const { valueOf, format, scale } = measure(monitor);
  const { summary } = monitor;
  const beside = scale ? `of ${decimal(scale[1])}` : `${percent(summary.affectedRate)} of all calls`;
  return html`
    <${Titled} title=${format(valueOf(summary))} note=${summary.judgedCount ? beside : "none judged"} />
  `;
}

const columns = () => [
  {
    title: "Monitor",
    kind: "fill",
    cell: (monitor) => html`
      <${Titled}
        title=${html`
          ${monitor.name}${" "}
          <${MonitorState} monitor=${monitor} />
        `}
        note=${describe(monitor)}
      />
    `,
  },
  {
    title: "Kind",
    kind: "optional",
    cell: (monitor) => html`
      <${Chip}>${KINDS[monitor.kind]}<//>
    `,
  },
  may("READ_ALL") && {
    title: "Agents",
    kind: "optional muted",
    cell: (monitor) => html`
      <span class="clip">${monitorAgents(monitor)}</span>
    `,
  },
  {
    title: "Result",
    kind: "number",
    cell: (monitor) => html`
      <${Result} monitor=${monitor} />
    `,
  },
  {
    title: "Trend",
    kind: "optional",
    cell: (monitor) => html`
      <${Sparkline} days=${monitor.summary.days} ...${measure(monitor)} />
    `,
  },
  {
    title: "Judged",
    kind: "number optional muted",
    cell: ({ id, summary }) => html`
      <${CountLink} calls=${summary.judgedCount} href=${scopedHref(["monitors", id], { outcome: "JUDGED" })} />
      ${` of ${count(summary.sessionCount - summary.notApplicableCount)}`}
    `,
  },
];

export function MonitorsPage() {
  const { show, after } = useParams();
  const archived = show === "archived";
  const filters = useFilters();
  const query = useQuery(MONITORS, { archived, filter: filters.filter, after });
  const actions = html`
    <${Filter} name="show" label="Show" blank="In use" options=${[["archived", "Archived"]]} />
    <${Button} needs="EDIT" kind="primary" icon="plus" href=${href(["monitors", "new"])}>New monitor<//>
  `;
  const empty = html`
    <${Empty} icon="monitors" title=${archived ? "No archived monitors" : "No monitors yet"}>
      A monitor checks every call for one thing, with no change to your agent: a problem to flag, a score, or a rule
      that costs nothing.
    <//>
  `;
  return html`
    <${Page} title="Monitors" actions=${actions}>
      <${FilterBar} filters=${filters} />
      <${Loaded} query=${query}>
        ${({ monitors }) => html`
          <${Card} flush>
            <${Table}
              label="Monitors"
              rows=${monitors.nodes}
              columns=${columns()}
              empty=${empty}
              link=${({ id }) => scopedHref(["monitors", id])}
            />
            <${Pager} pageInfo=${monitors.pageInfo} />
          <//>
        `}
      <//>
    <//>
  `;
}
