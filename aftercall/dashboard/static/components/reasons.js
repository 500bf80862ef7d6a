/** Why calls fail a goal or raise a flag, and how that differs between versions or arms. */
import { gql, mutate } from "../lib/api.js";
import { count, period, plural } from "../lib/format.js";
import { may } from "../lib/me.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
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
    judgedCount failureCount
    latest: analysis { status error sampleSize sortedCount }
    analysis: finishedAnalysis {
      id subject createdAt startedFrom startedBefore judgedCount failureCount passedCount sampleSize sampled judgeModel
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
function drift({ analysis: { failureCount: covered, passedCount }, failureCount }) {
  const passed = passedCount > 0 && `${plural(passedCount, "sorted call has", "sorted calls have")} since passed.`;
  const differs = `These reasons cover ${plural(covered, "failure")}. The calls chosen now have ${count(failureCount)}.`;
  return [passed, covered !== failureCount && differs].filter(Boolean).join(" ");
}

function withoutReasons({ judgedCount, failureCount }, hasJudge) {
  if (!judgedCount) return "None of these calls has been judged yet.";
  if (!failureCount) return `None of the ${plural(judgedCount, "judged call")} failed.`;
  if (!may("EDIT")) return "No one has sorted these failures under reasons yet.";
  return hasJudge
    ? `The judge can sort ${plural(failureCount, "failure")} under a few named reasons, and count each.`
    : "Naming reasons needs a judge. The latest failures are listed below.";
}

/** An attempt that is running or has failed shows above the last good reasons. */
function Attempt({ latest: { status, error, sortedCount, sampleSize }, hasEarlier }) {
  const failed = `The failures could not be sorted. ${error}${hasEarlier ? " The earlier reasons are below." : ""}`;
  return html`
    ${
      status === "RUNNING" &&
      html`
        <${Progress} title="Sorting" done=${sortedCount} total=${sampleSize} noun="failure" />
      `
    }
    ${
      error &&
      html`
        <${Notice} tone="warn">${status === "FAILED" ? failed : error}<//>
      `
    }
  `;
}

function Body({ failures, hasJudge }) {
  const { latest, analysis } = failures;
  const hasReasons = analysis?.reasons.length > 0;
  return html`
    ${
      latest &&
      html`
        <${Attempt} latest=${latest} hasEarlier=${hasReasons} />
      `
    }
    ${
      hasReasons &&
      drift(failures) &&
      html`
        <${Notice}>${drift(failures)}<//>
      `
    }
    ${
      hasReasons
        ? html`
            <${ReasonTable} analysis=${analysis} />
          `
        : latest?.status !== "RUNNING" &&
          html`
            <p class="muted flush-text">${withoutReasons(failures, hasJudge)}</p>
          `
    }
  `;
}

/** `scope` is a `ScopeInput`. */
export function Reasons({ scope, filter }) {
  if (!may("READ_ALL")) return null;
  const variables = { scope, filter };
  const query = useQuery(REASONS, variables, { every: (data) => data.failures.latest?.status === "RUNNING" && 1 });
  const { failures, analyzer } = query.data ?? {};
  const analysis = failures?.analysis?.reasons.length > 0 && failures.analysis;
  const canAsk = failures?.failureCount > 0 && analyzer.judgeModel && failures.latest?.status !== "RUNNING";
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
    <${Card} flush title="Why calls fail" about=${analysis && basis(analysis)} actions=${canAsk && find}>
      <${Loaded} query=${query}>
        ${() => html`
          <${Body} failures=${failures} hasJudge=${!!analyzer.judgeModel} />
        `}
      <//>
    <//>
  `;
}
