import { DayChart } from "../../components/chart.js";
import { Chip } from "../../components/chips.js";
import { ActionButton, Button } from "../../components/controls.js";
import { ConfirmButton } from "../../components/dialog.js";
import { Filter, FilterBar, useFilters } from "../../components/filters.js";
import { Card, CountLink, Facts, NotFound, Page, Stat, Stats } from "../../components/page.js";
import { ActiveRuns, isRunning, RunOutcome, RunProgress } from "../../components/progress.js";
import { Reasons } from "../../components/reasons.js";
import { Rejudge } from "../../components/rejudge.js";
import { RunButton } from "../../components/runs.js";
import { Empty, Loaded } from "../../components/states.js";
import { Breakdown } from "../../dimensions/breakdown.js";
import { gql, mutate } from "../../lib/api.js";
import { count, decimal, percent, plural, ratio } from "../../lib/format.js";
import { may } from "../../lib/me.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { here, href } from "../../lib/router.js";
import { CorrectedStat } from "../review/summary.js";
import { MonitorCalls, outcomes, useOutcome } from "./calls.js";
import { describe, KINDS, measure, MonitorState } from "./check.js";

const MONITOR = gql`query Monitor($id: ID!, $filter: SessionFilter, $readsAll: Boolean!) {
  monitor(id: $id) {
    ...MonitorSetup revisions { ...Asks } latestRun @include(if: $readsAll) { ...Run }
    summary(filter: $filter) { ...Counts notApplicableCount days { day ...Counts } }
  }
}`;
const MISSING = gql`query MonitorMissing($id: ID!, $filter: SessionFilter) {
  monitor(id: $id) { missingPreview(filter: $filter) { ...Preview } }
}`;
const EVALUATE = gql`mutation EvaluateMonitor($id: ID!, $filter: SessionFilter, $previewId: ID) {
  monitorEvaluateMissing(id: $id, filter: $filter, previewId: $previewId) { ...Started }
}`;
const ENABLE = gql`mutation EnableMonitor($id: ID!) { monitorEnable(id: $id) { userErrors { message } } }`;
const DISABLE = gql`mutation DisableMonitor($id: ID!) { monitorDisable(id: $id) { userErrors { message } } }`;
const ARCHIVE = gql`mutation ArchiveMonitor($id: ID!) { monitorArchive(id: $id) { userErrors { message } } }`;

const Actions = ({ monitor: { id, enabled, archived } }) => html`
  <${ActionButton} icon=${enabled ? "pause" : "play"} action=${() => mutate(enabled ? DISABLE : ENABLE, { id })}>
    ${enabled ? "Disable" : "Enable"}
  <//>
  ${
    !archived &&
    html`
      <${ConfirmButton}
        question="Archive this monitor?"
        submit="Archive"
        action=${() => mutate(ARCHIVE, { id })}
        consequence="It stops checking calls and leaves the list, and its alerts stop. Its verdicts and experiments stay, and you can enable it again."
      >
        Archive
      <//>
      <${Button} needs="EDIT" icon="alerts" href=${href(["alerts", "new"], { monitor: id })}>Alert me<//>
    `
  }
  <${Button} needs="EDIT" icon="edit" href=${href(["monitors", id, "edit"])}>Edit<//>
`;

function Results({ monitor }) {
  const { summary } = monitor;
  const { label, valueOf, format, scale } = measure(monitor);
  const { affectedCount, judgedCount, affectedRate, notApplicableCount } = summary;
  const eligible = summary.sessionCount - notApplicableCount;
  const listed = (outcome) => here({ outcome, after: null });
  const affected = html`
    <${CountLink} calls=${affectedCount} href=${listed(null)} />
    ${" of "}
    <${CountLink} calls=${judgedCount} href=${listed("JUDGED")}>${judgedCount === 1 ? "judged call" : "judged calls"}<//>
    ${`, and ${percent(affectedRate)} of all calls`}
  `;
  const range = scale && `From ${decimal(scale[0])} to ${decimal(scale[1])}. Higher is better`;
  const note = judgedCount ? range || affected : "No call has been judged yet";
  const judged = (counts) => `${count(counts.judgedCount)} of ${plural(counts.sessionCount, "call")} judged`;
  return html`
    <div class="columns lead">
      <${Stats}>
        <${Stat} label=${label} value=${format(valueOf(summary))} note=${note} />
        <${Stat}
          label="Judged"
          value=${percent(ratio(judgedCount, eligible))}
          note=${html`
            <${CountLink} calls=${judgedCount} href=${listed("JUDGED")}>judged<//>
            ${", "}
            <${CountLink} calls=${eligible - judgedCount} href=${listed("UNJUDGED")}>not judged<//>
            ${
              notApplicableCount > 0 &&
              html`
                ${", "}
                <${CountLink} calls=${notApplicableCount} href=${listed("NOT_APPLICABLE")}>not applicable<//>
              `
            }
          `}
        />
        ${
          monitor.kind === "FLAG" &&
          html`
            <${CorrectedStat} scope=${{ monitorId: monitor.id }} />
          `
        }
      <//>
      <${Card} title="${label} by day">
        <${DayChart}
          label="${label} by day"
          format=${format}
          scale=${scale}
          series=${[{ label, days: summary.days, valueOf, note: judged }]}
        />
      <//>
    </div>
  `;
}

function Setup({ monitor: { agentIds, revisions, revision } }) {
  if (!may("READ_ALL")) return null;
  const agents = agentIds?.map(
    (id) => html`
      <${Chip} href=${href(["agents", id])}>${id}<//>
    `,
  );
  const asked = revisions.map((check) => [
    `Revision ${check.revision}${check.revision === revision ? " (counted)" : ""}`,
    describe(check),
  ]);
  return html`
    <${Card} title="Setup">
      <${Facts}
        facts=${[
          [
            "Agents",
            agents
              ? html`
                  <span class="chips">${agents}</span>
                `
              : "All",
          ],
          ...asked,
        ]}
      />
    <//>
  `;
}

const NONE_JUDGED = html`
  <${Empty} title="Nothing judged yet">None of these calls has a verdict at this revision.<//>
`;

function Slices({ monitor, filters }) {
  const { label, format, scale } = measure(monitor);
  // The list below shows this monitor's verdicts, but cannot be narrowed to one agent or ending.
  const callsHref = (params, agentId) =>
    agentId || params.ending
      ? filters.callsHref(params, agentId)
      : here({ ...params, outcome: "JUDGED", after: null });
  return html`
    <${Breakdown} measure=${{ monitorId: monitor.id }} ...${{ filters, label, format, scale, callsHref }} />
  `;
}

function Body({ monitor, filters }) {
  const { filter } = filters;
  const { kind, latestRun } = monitor;
  const { bad, others } = outcomes(kind, !!monitor.when || monitor.summary.notApplicableCount > 0);
  const outcome = useOutcome(kind);
  return html`
    ${
      isRunning(latestRun) &&
      html`
        <${RunProgress} run=${latestRun} />
      `
    }
    <${RunOutcome} run=${latestRun} />
    <${ActiveRuns} kinds=${["REJUDGE"]} />
    <${Results} monitor=${monitor} />
    ${
      kind === "FLAG" &&
      html`
        <${Reasons} scope=${{ monitorId: monitor.id }} filter=${filter} />
      `
    }
    <${Slices} monitor=${monitor} filters=${filters} />
    <${Card}
      flush
      title="Calls"
      actions=${html`
        <${Filter} name="outcome" label="Outcome" value=${outcome === "BAD" ? null : outcome} blank=${bad} options=${others} />
      `}
    >
      <${MonitorCalls} monitor=${monitor} filter=${filter} empty=${monitor.summary.judgedCount ? undefined : NONE_JUDGED} />
    <//>
    <${Setup} monitor=${monitor} />
  `;
}

export function MonitorPage({ id }) {
  const filters = useFilters();
  const { filter } = filters;
  const every = (data) => isRunning(data.monitor?.latestRun) && 1;
  const query = useQuery(MONITOR, { id, filter, readsAll: may("READ_ALL") }, { every });
  const monitor = query.data?.monitor;
  if (monitor === null)
    return html`
      <${NotFound} what="monitor" />
    `;
  const canEvaluate =
    monitor && !isRunning(monitor.latestRun) &&
    monitor.summary.judgedCount + monitor.summary.notApplicableCount < monitor.summary.sessionCount;
  return html`
    <${Page}
      title=${monitor?.name ?? "Monitor"}
      trail=${[["Monitors", ["monitors"]]]}
      badges=${
        monitor &&
        html`
          <${Chip}>${KINDS[monitor.kind]}<//>
          <${MonitorState} monitor=${monitor} />
        `
      }
      about=${monitor && describe(monitor)}
      actions=${
        monitor &&
        html`
          <${Actions} monitor=${monitor} />
        `
      }
    >
      <${FilterBar} filters=${filters}>
        ${
          monitor &&
          monitor.kind !== "RULE" &&
          html`
            <${Rejudge}
              scope=${{ monitorId: id }}
              filter=${filter}
              haveVerdicts=${monitor.summary.judgedCount > 0 || monitor.revision > 1}
            />
          `
        }
        ${
          canEvaluate &&
          html`
            <${RunButton}
              title="Evaluate missing calls"
              about="It checks the calls in this time range that lack this monitor's verdict."
              query=${MISSING}
              start=${EVALUATE}
              variables=${{ id, filter }}
              previewOf=${(data) => data.monitor.missingPreview}
            />
          `
        }
      <//>
      <${Loaded} query=${query}>
        ${() => html`
          <${Body} monitor=${monitor} filters=${filters} />
        `}
      <//>
    <//>
  `;
}
