/** Why calls fail a goal or raise a flag, and how that differs between versions or arms. */
import { gql, mutate } from "../lib/api.js";
import { count, period, plural } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { citeOf } from "./calls.js";
import { Ago, ScriptedChip } from "./chips.js";
import { Dialog, DialogButton } from "./dialog.js";
import { Card } from "./page.js";
import { Progress } from "./progress.js";
import { ReasonTable } from "./reason-table.js";
import { Cost } from "./runs.js";
import { Loaded, Notice } from "./states.js";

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
  return html`
    <${Dialog}
      title="Find reasons"
      submit="Sort the failures"
      disabled=${disabled}
      onSubmit=${() => mutate(FIND, variables)}
      onClose=${onClose}
    >
      <p>
        The judge names a few reasons from its one-line notes on the failures, then sorts each note under one. It reads
        no transcript.
      </p>
      <${Loaded} query=${query}>
        ${() =>
          preview.upToDate
            ? html`
                <${Notice} tone="good">The reasons on show already cover these failures.<//>
              `
            : html`
                <${Cost}
                  preview=${preview}
                  facts=${[
                    ["Failures", count(failureCount)],
                    [
                      "To sort",
                      preview.sampleSize < failureCount
                        ? `${count(preview.sampleSize)}, drawn at random`
                        : "All of them",
                    ],
                  ]}
                />
              `}
      <//>
    <//>
  `;
}

function basis(analysis) {
  const { sampled, sampleSize, failureCount, judgedCount, createdAt, judgeModel } = analysis;
  const sample = `${sampled ? `A random ${count(sampleSize)} of` : "All"} ${plural(failureCount, "failure")}`;
  const calls = `${plural(judgedCount, "judged call")} ${period(analysis)}`;
  return html`
    ${sample} in ${calls}, sorted${" "}
    <${Ago} time=${createdAt} />
    .${" "}
    <${ScriptedChip} model=${judgeModel} />
  `;
}

/** The stored analysis may be of other dates, or from before the latest failures. */
function drift({ analysis: { status, failureCount: covered }, failureCount }) {
  if (status !== "FINISHED" || covered === failureCount) return null;
  return `These reasons cover ${plural(covered, "failure")}. The calls chosen now have ${count(failureCount)}.`;
}

function Body({ failures, hasJudge, cite }) {
  const { analysis, failureCount } = failures;
  if (!analysis) {
    const invitation = hasJudge
      ? `The judge can sort ${plural(failureCount, "failure")} under a few named reasons, and count each.`
      : "Naming reasons needs a judge. The latest failures are listed below.";
    return html`
      <p class="muted flush-text">${failureCount ? invitation : "None of these calls failed."}</p>
    `;
  }
  return html`
    ${
      analysis.status === "RUNNING" &&
      html`
        <${Progress} title="Sorting" done=${analysis.sortedCount} total=${analysis.sampleSize} noun="failure" />
      `
    }
    ${
      analysis.error &&
      html`
        <${Notice} tone="warn">${analysis.error}<//>
      `
    }
    ${
      drift(failures) &&
      html`
        <${Notice}>${drift(failures)}<//>
      `
    }
    <${ReasonTable} analysis=${analysis} cite=${cite} />
  `;
}

/** `scope` is a `ScopeInput`. */
export function Reasons({ scope, filter }) {
  const variables = { scope, filter };
  const query = useQuery(REASONS, variables, { every: (data) => data.failures.analysis?.status === "RUNNING" && 1 });
  const { failures, analyzer } = query.data ?? {};
  const analysis = failures?.analysis;
  const canAsk = failures?.failureCount > 0 && analyzer.judgeModel && analysis?.status !== "RUNNING";
  const find = html`
    <${DialogButton}
      kind=${!analysis && "primary"}
      dialog=${(close) => html`
        <${FindDialog} variables=${variables} onClose=${close} />
      `}
    >
      ${analysis ? "Update reasons" : "Find reasons"}
    <//>
  `;
  return html`
    <${Card}
      flush
      title="Why calls fail"
      about=${analysis?.status === "FINISHED" && basis(analysis)}
      actions=${canAsk && find}
    >
      <${Loaded} query=${query}>
        ${() => html`
          <${Body} failures=${failures} hasJudge=${!!analyzer.judgeModel} cite=${citeOf(scope)} />
        `}
      <//>
    <//>
  `;
}
