/** Why calls fail a goal or raise a flag, and how that differs between versions or arms. */
import { gql, mutate } from "../lib/api.js";
import { count, day, percent, plural, ratio } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { callHref, here, useParams } from "../lib/router.js";
import { citeOf } from "./calls.js";
import { Ago, Moment, ScriptedChip } from "./chips.js";
import { Dialog, DialogButton } from "./dialog.js";
import { Meter } from "./graphics.js";
import { Card } from "./page.js";
import { Cost, Progress } from "./runs.js";
import { Loaded, Notice } from "./states.js";
import { Table, Titled } from "./table.js";

const REASONS = gql`query Reasons($scope: ScopeInput!, $filter: SessionFilter) {
  analyzer { judgeModel }
  failures(scope: $scope, filter: $filter) {
    failureCount
    analysis {
      status error createdAt startedFrom startedBefore judgedCount failureCount sampleSize sortedCount sampled judgeModel
      groups { label judgedCount promptVersion { agent { id } } }
      reasons {
        name description count share interval { low high } groups { count rateOfCalls }
        examples(first: 5) { id: sessionId startedAt line }
      }
    }
  }
}`;
const PREVIEW = gql`query ReasonsPreview($scope: ScopeInput!, $filter: SessionFilter) {
  failures(scope: $scope, filter: $filter) { failureCount preview { ...Cost sampleSize upToDate } }
}`;
const FIND = gql`mutation FindReasons($scope: ScopeInput!, $filter: SessionFilter) {
  reasonsFind(scope: $scope, filter: $filter) { userErrors { message } }
}`;

function FindDialog({ variables, onClose }) {
  const query = useQuery(PREVIEW, variables);
  const { failureCount, preview } = query.data?.failures ?? {};
  const disabled = !preview || preview.upToDate;
  return html`<${Dialog} title="Find reasons" submit="Sort the failures" disabled=${disabled} onSubmit=${() => mutate(FIND, variables)} onClose=${onClose}>
    <p>The judge names a few reasons from its one-line notes on the failures, then sorts each note under one. It reads no transcript.</p>
    <${Loaded} query=${query}>${() =>
      preview.upToDate
        ? html`<${Notice} tone="good">The reasons on show already cover these failures.<//>`
        : html`<${Cost} preview=${preview} facts=${[
            ["Failures", count(failureCount)],
            [
              "To sort",
              preview.sampleSize < failureCount ? `${count(preview.sampleSize)}, drawn at random` : "All of them",
            ],
          ]} />`}<//>
  <//>`;
}

function basis({ sampled, sampleSize, failureCount, judgedCount, startedFrom, startedBefore, createdAt, judgeModel }) {
  const sample = sampled ? `A random ${count(sampleSize)} of` : "All";
  const dates = `${startedFrom ? ` from ${day(startedFrom)}` : ""}${startedBefore ? ` before ${day(startedBefore)}` : ""}`;
  return html`${sample} ${plural(failureCount, "failure")} in ${plural(judgedCount, "judged call")}${dates}, sorted <${Ago} time=${createdAt} />
    ${". "}<${ScriptedChip} model=${judgeModel} />`;
}

/** One column for each version or arm. Their bars share a scale. */
function groupColumns({ groups, reasons }) {
  const largest = Math.max(...reasons.flatMap((reason) => reason.groups.map((group) => group.rateOfCalls)));
  const manyAgents = new Set(groups.map(({ promptVersion }) => promptVersion?.agent.id)).size > 1;
  return groups.map(({ label, judgedCount, promptVersion }, at) => ({
    title: html`<span class="clip" title=${plural(judgedCount, "judged call")}>${manyAgents && promptVersion && `${promptVersion.agent.id} · `}${label}</span>`,
    cell: ({ groups: { [at]: group } }) => html`<span class="rate small" title=${plural(group.count, "sorted failure")}>
      <${Meter} share=${ratio(group.rateOfCalls, largest)} tone=${groups.length === 2 ? ["arm-a", "arm-b"][at] : "accent"} />${percent(group.rateOfCalls)}
    </span>`,
  }));
}

function Share({ reason: { share, interval } }) {
  return html`<span class="rate"><strong>${percent(share)}</strong><${Meter} share=${share} tone="bad" /></span>
    ${interval && html`<small title="95% interval">${percent(interval.low)} to ${percent(interval.high)}</small>`}`;
}

function Analysis({ analysis, cite }) {
  const { reason: wanted } = useParams();
  const rows = analysis.reasons.map((reason) => ({ ...reason, id: reason.name }));
  const chosen = rows.find(({ id }) => id === wanted) ?? rows[0];
  if (!chosen) return null;
  const compares = analysis.groups.length > 1;
  const columns = [
    {
      title: "Reason",
      kind: "fill",
      cell: (reason) => html`<${Titled} title=${reason.name} note=${reason.description} />`,
    },
    {
      title: analysis.sampled ? "In the sample" : "Failures",
      kind: "number optional",
      cell: (reason) => count(reason.count),
    },
    { title: "Share", cell: (reason) => html`<${Share} reason=${reason} />` },
    ...(compares ? groupColumns(analysis) : []),
  ];
  return html`<${Table} label="Reasons" rows=${rows} columns=${columns} current=${chosen.id} link=${({ id }) => here({ reason: id })} />
    <div class="examples">
      <h3 class="eyebrow">Examples of “${chosen.name}”</h3>
      <ul aria-label="Examples">${chosen.examples.map(
        ({ id, startedAt, line }) => html`<li>
        <a class="plain" href=${callHref(id, cite)}><span class="muted"><${Moment} time=${startedAt} /></span><span dir="auto">${line}</span></a>
      </li>`,
      )}</ul>
      ${compares && html`<small>The columns for each ${analysis.groups[0].promptVersion ? "version" : "arm"} give the share of its judged calls that fail for that reason. They describe, and test nothing.</small>`}
    </div>`;
}

/** The stored analysis may be of other dates, or from before the latest failures. */
function drift({ analysis, failureCount }) {
  return (
    analysis?.status === "FINISHED" &&
    analysis.failureCount !== failureCount &&
    `These calls now have ${plural(failureCount, "failure")}. The reasons below are for the ${count(analysis.failureCount)} that were asked about.`
  );
}

function Body({ failures, hasJudge, cite }) {
  const { analysis, failureCount } = failures;
  if (!analysis) {
    const invitation = hasJudge
      ? `The judge can sort ${plural(failureCount, "failure")} under a few named reasons, and compare them between versions.`
      : "Naming reasons needs a judge. The latest failures are listed below.";
    return html`<p class="muted flush-text">${failureCount ? invitation : "None of these calls failed."}</p>`;
  }
  return html`${analysis.status === "RUNNING" && html`<${Progress} title="Sorting" done=${analysis.sortedCount} total=${analysis.sampleSize} noun="failure" />`}
    ${analysis.error && html`<${Notice} tone="warn">${analysis.error}<//>`}
    ${drift(failures) && html`<${Notice}>${drift(failures)}<//>`}
    <${Analysis} analysis=${analysis} cite=${cite} />`;
}

/** `scope` is a `ScopeInput`. */
export function Reasons({ scope, filter }) {
  const variables = { scope, filter };
  const query = useQuery(REASONS, variables, { every: (data) => data.failures.analysis?.status === "RUNNING" && 1 });
  const { failures, analyzer } = query.data ?? {};
  const analysis = failures?.analysis;
  const canAsk = failures?.failureCount > 0 && analyzer.judgeModel && analysis?.status !== "RUNNING";
  const find = html`<${DialogButton} kind=${!analysis && "primary"} dialog=${(close) => html`<${FindDialog} variables=${variables} onClose=${close} />`}>
    ${analysis ? "Update reasons" : "Find reasons"}
  <//>`;
  return html`<${Card} flush title="Why calls fail" about=${analysis?.status === "FINISHED" && basis(analysis)} actions=${canAsk && find}>
    <${Loaded} query=${query}>${() => html`<${Body} failures=${failures} hasJudge=${!!analyzer.judgeModel} cite=${citeOf(scope)} />`}<//>
  <//>`;
}
