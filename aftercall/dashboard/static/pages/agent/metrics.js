/** How long an agent's callers wait, why its calls end, and what they cost. */
import { DayChart } from "../../components/chart.js";
import { Filter, FilterBar, NoCalls, useFilters } from "../../components/filters.js";
import { Card, Stat, Stats } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { Table } from "../../components/table.js";
import { Breakdown } from "../../dimensions/breakdown.js";
import { gql } from "../../lib/api.js";
import { count, decimal, duration, percent, plural } from "../../lib/format.js";
import { cost, ENDINGS, STAGES, wait } from "../../lib/metrics.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";

const METRICS = gql`query Metrics($id: ID!, $filter: SessionFilter, $stage: Stage!) {
  callMetrics(agentId: $id, filter: $filter) {
    latency { count p50 p95 }
    latencyDays(stage: $stage) { day count p50 p95 }
    stages { stage count p50 p95 }
    figures { calls costedCalls costUsd meanCostUsd endings { reason calls } }
    days { day calls costedCalls costUsd meanCostUsd endings { reason calls } }
    versions {
      id label latency { p50 p95 } latencyDays(stage: $stage) { day count p50 p95 }
      figures {
        calls meanCostUsd meanDurationMs meanInterruptions meanToolFailures meanLongestSilenceMs
        endings { reason calls }
      }
    }
  }
}`;
const TONES = ["arm-a", "arm-b", "warn", "good"];
const NO_LATENCY = "No call in this range reports its latency.";

const shareOf = (reason, { endings, calls }) => (endings.find((each) => each.reason === reason)?.calls ?? 0) / calls;

/** A few lines can be told apart, so only the newest versions get one. */
function lines({ latencyDays, versions }) {
  const drawn = versions.filter((version) => version.latencyDays.length).slice(-TONES.length);
  if (drawn.length < 2) return [{ label: "All calls", days: latencyDays }];
  return drawn.map(({ label, latencyDays: days }, at) => ({ label, days, tone: TONES[at] }));
}

function Latency({ metrics, stage }) {
  const series = lines(metrics);
  const highest = Math.max(1, ...series.flatMap(({ days }) => days.map((day) => day.p95)));
  const chart = (key, about) => html`
    <div>
      <h3>${key} <span class="muted">· ${about}</span></h3>
      <${DayChart}
        label="${key} of latency by day"
        format=${wait}
        tick=${duration}
        scale=${[0, 1.1 * highest]}
        blank=${NO_LATENCY}
        series=${series.map((line) => ({
          ...line,
          valueOf: (day) => day[key],
          note: (day) => plural(day.count, "wait"),
        }))}
      />
    </div>
  `;
  const options = metrics.stages.map(({ stage }) => [stage, STAGES[stage]]);
  const choice = html`
    <${Filter} name="stage" label="Stage" value=${stage} blank=${STAGES.REPLY} options=${options} />
  `;
  return html`
    <${Card} title="Latency by day" actions=${(options.length > 0 || stage) && choice}>
      <div class="columns">${chart("p50", "half are quicker")}${chart("p95", "1 in 20 is slower")}</div>
    <//>
  `;
}

const figure = (title, cell, more = "") => ({ title, cell, kind: `number ${more}` });

const Versions = ({ versions, callsHref }) => html`
  <${Table}
    label="By version"
    rows=${versions}
    link=${({ id }) => callsHref({ version: id })}
    columns=${[
      { title: "Version", kind: "fill", cell: ({ label }) => label },
      figure("Calls", ({ figures }) => count(figures?.calls), "optional"),
      figure("Reply p50", ({ latency }) => wait(latency?.p50)),
      figure("Reply p95", ({ latency }) => wait(latency?.p95)),
      figure("Longest silence", ({ figures }) => duration(figures?.meanLongestSilenceMs), "optional"),
      figure("Interruptions", ({ figures }) => decimal(figures?.meanInterruptions), "optional"),
      figure("Failed tools", ({ figures }) => decimal(figures?.meanToolFailures), "optional"),
      figure("Length", ({ figures }) => duration(figures?.meanDurationMs), "optional"),
      figure("Cost", ({ figures }) => cost(figures?.meanCostUsd)),
    ]}
  />
`;

const Stages = ({ stages }) => html`
  <${Table}
    label="By stage"
    rows=${stages.map((row) => ({ ...row, name: STAGES[row.stage] }))}
    columns=${[
      { title: "Stage", kind: "fill", cell: ({ name }) => name },
      figure("Waits", (row) => count(row.count), "optional"),
      figure("p50", ({ p50 }) => wait(p50)),
      figure("p95", ({ p95 }) => wait(p95)),
    ]}
  />
`;

function Endings({ metrics: { figures, days, versions }, callsHref }) {
  const rows = figures.endings.map((row) => ({ ...row, name: ENDINGS[row.reason].text }));
  rows.sort((a, b) => b.calls - a.calls);
  const compared = versions.length > 1 ? versions.filter((version) => version.figures).slice(-2) : [];
  const series = rows.map(({ reason, name }) => ({
    label: name,
    tone: ENDINGS[reason].tone,
    days,
    valueOf: (day) => shareOf(reason, day),
  }));
  return html`
    <div class="columns">
      <${Card} flush title="How calls end">
        <${Table}
          label="How calls end"
          rows=${rows}
          link=${({ reason }) => callsHref({ ending: reason })}
          columns=${[
            { title: "Ending", kind: "fill", cell: ({ name }) => name },
            figure("Calls", ({ calls }) => count(calls)),
            figure("Share", ({ reason }) => percent(shareOf(reason, figures))),
            ...compared.map((v) => figure(v.label, ({ reason }) => percent(shareOf(reason, v.figures)), "optional")),
          ]}
        />
      <//>
      <${Card} title="Endings by day"><${DayChart} label="Endings by day" series=${series} /><//>
    </div>
  `;
}

function Metrics({ metrics, stage, filters }) {
  const { callsHref } = filters;
  const { latency, figures, versions, stages, days } = metrics;
  if (!figures?.calls)
    return html`
      <${Card}><${NoCalls} /><//>
    `;
  const replies = latency ? `Of ${plural(latency.count, "reply", "replies")}` : "Not reported";
  const costed = figures.costedCalls
    ? `From ${count(figures.costedCalls)} of ${plural(figures.calls, "call")}`
    : "Not reported";
  const spent = {
    label: "Cost",
    days,
    valueOf: (day) => day.costUsd,
    note: (day) => `${cost(day.meanCostUsd)} per call`,
  };
  return html`
    <${Stats}>
      <${Stat} label="Reply latency, p50" value=${wait(latency?.p50)} note=${replies} />
      <${Stat} label="Reply latency, p95" value=${wait(latency?.p95)} note=${replies} />
      <${Stat} label="Cost per call" value=${cost(figures.meanCostUsd)} note=${costed} />
      <${Stat} label="Total cost" value=${cost(figures.costUsd)} note=${costed} />
    <//>
    <${Latency} metrics=${metrics} stage=${stage} />
    ${
      versions.length > 0 &&
      html`
        <${Card} flush title="By version" about="Latency is over replies. The rest are means per call.">
          <${Versions} versions=${versions} callsHref=${callsHref} />
        <//>
      `
    }
    ${
      latency &&
      html`
        <${Breakdown} measure=${{ metric: "REPLY_LATENCY_MS" }} filters=${filters} label="Mean latency" format=${wait} />
      `
    }
    <${Endings} metrics=${metrics} callsHref=${callsHref} />
    <div class=${stages.length ? "columns" : null}>
      ${
        stages.length > 0 &&
        html`
          <${Card} flush title="Where the wait goes" about="Stages may overlap, so they need not add up.">
            <${Stages} stages=${stages} />
          <//>
        `
      }
      <${Card} title="Cost by day">
        <${DayChart}
          bars
          label="Cost by day"
          format=${cost}
          tick=${cost}
          series=${[spent]}
          blank="No call in this range has a cost."
        />
      <//>
    </div>
  `;
}

export function MetricsTab({ agent }) {
  const filters = useFilters({ agentId: agent.id, also: ["ending"] });
  const wanted = useParams().stage?.toUpperCase();
  const stage = wanted !== "REPLY" && Object.hasOwn(STAGES, wanted) ? wanted : null;
  const query = useQuery(METRICS, { id: agent.id, filter: filters.filter, stage: stage ?? "REPLY" });
  return html`
    <${FilterBar} filters=${filters} />
    <${Loaded} query=${query}>
      ${(data) => html`
        <${Metrics} metrics=${data.callMetrics} stage=${stage} filters=${filters} />
      `}
    <//>
  `;
}
