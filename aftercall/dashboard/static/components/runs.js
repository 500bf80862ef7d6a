/** Judging stored calls: what a run would cost, and the buttons that start one. */
import { gql, mutate } from "../lib/api.js";
import { compact, count, dollars, isScripted, plural } from "../lib/format.js";
import { html, useState } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { ScriptedChip } from "./chips.js";
import { Dialog, DialogButton } from "./dialog.js";
import { Facts } from "./page.js";
import { watchRun } from "./progress.js";
import { Loaded, Notice } from "./states.js";
import { toast } from "./toast.js";

gql`fragment Cost on CostPreview { modelRequests inputTokens outputTokens judgeModel costUsd }`;
gql`fragment Preview on RunPreview { ...Cost id calls judgeRuns }`;
gql`fragment Started on JudgeRunPayload { run { id } userErrors { ...Mistake } }`;

function cost({ modelRequests, judgeModel, costUsd }) {
  if (!modelRequests || isScripted(judgeModel)) return "Nothing";
  return costUsd == null ? "Not known for this model" : `${dollars(costUsd)} at list price`;
}

export function Cost({ preview, facts }) {
  const { modelRequests, judgeModel, inputTokens, outputTokens } = preview;
  const spending = [
    ["Model requests", count(modelRequests)],
    ["Tokens", modelRequests > 0 && `About ${compact(inputTokens)} in and ${compact(outputTokens)} out`],
    [
      "Judge",
      modelRequests > 0 &&
        judgeModel &&
        html`
          ${judgeModel}${" "}
          <${ScriptedChip} model=${judgeModel} />
        `,
    ],
    [
      "Estimated cost",
      html`
        <strong>${cost(preview)}</strong>
      `,
    ],
  ];
  return html`
    <div class="well"><${Facts} facts=${[...facts, ...spending]} /></div>
    ${
      modelRequests > 0 &&
      !judgeModel &&
      html`
        <${Notice} tone="warn">No judge is set. Start the server with OPENAI_API_KEY.<//>
      `
    }
  `;
}

/** `children` are fields that change the variables. `start` also takes the `previewId` of the preview on show. */
export function RunDialog({ title, about, query, variables, previewOf, start, unsettled, onClose, children }) {
  // The server ignores `refusals`. It makes a refused preview stale, so that it cannot be confirmed again.
  const [refusals, setRefusals] = useState(0);
  const result = useQuery(query, { ...variables, refusals }, { live: false });
  const preview = result.data && previewOf(result.data);
  const submit = preview?.calls ? `Judge ${plural(preview.calls, "call")}` : "Judge";
  const lacksJudge = preview?.modelRequests > 0 && !preview.judgeModel;
  const disabled = !preview?.calls || lacksJudge || result.stale || unsettled;
  async function confirm() {
    try {
      const started = await mutate(start, { ...variables, previewId: preview.id });
      const run = started.run ?? started.experiment?.latestRun;
      if (run) watchRun(run.id);
      else toast("Nothing was left to judge");
    } catch (error) {
      if (error.code !== "CONFLICT") throw error;
      setRefusals(refusals + 1);
      throw new Error(`${error.message} The figures above are the new ones.`);
    }
  }
  return html`
    <${Dialog} title=${title} submit=${submit} disabled=${disabled} onSubmit=${confirm} onClose=${onClose}>
      <p>${about} A run takes the newest 5,000 calls at most, and yields to live calls.</p>
      ${children}
      <${Loaded} query=${result}>
        ${() =>
          preview.calls
            ? html`
                <${Cost}
                  preview=${preview}
                  facts=${[
                    ["Calls", count(preview.calls)],
                    ["Judge runs", count(preview.judgeRuns)],
                  ]}
                />
              `
            : html`
                <${Notice}>There is nothing to judge.<//>
              `}
      <//>
    <//>
  `;
}

/** `query` previews the run and the mutation `start` starts it. Both take `variables`. */
export function RunButton({ title, kind, icon, ...run }) {
  const dialog = (close) => html`
    <${RunDialog} title=${title} onClose=${close} ...${run} />
  `;
  return html`
    <${DialogButton} kind=${kind} icon=${icon} dialog=${dialog}>${title}<//>
  `;
}

const RETRY_PREVIEW = gql`query RetryPreview($agentId: ID, $filter: SessionFilter) {
  analyzer { retryPreview(agentId: $agentId, filter: $filter) { ...Preview } }
}`;
const RETRY = gql`mutation RetryFailed($agentId: ID, $filter: SessionFilter, $previewId: ID) {
  failedCallsRetry(agentId: $agentId, filter: $filter, previewId: $previewId) { ...Started }
}`;
const WAITING_PREVIEW = gql`query WaitingPreview { analyzer { waitingPreview { ...Preview } } }`;
const JUDGE_WAITING = gql`mutation JudgeWaiting($previewId: ID) {
  waitingCallsJudge(previewId: $previewId) { ...Started }
}`;

export const RetryFailed = ({ agentId, filter }) => html`
  <${RunButton}
    title="Retry failed calls"
    icon="retry"
    about="Each of this page's calls that the judge failed on gets 3 more attempts."
    query=${RETRY_PREVIEW}
    start=${RETRY}
    variables=${{ agentId, filter }}
    previewOf=${(data) => data.analyzer.retryPreview}
  />
`;

export const JudgeWaiting = () => html`
  <${RunButton}
    title="Judge waiting calls"
    about="These calls are pending and in no queue, as when they ended before a key was set."
    query=${WAITING_PREVIEW}
    start=${JUDGE_WAITING}
    previewOf=${(data) => data.analyzer.waitingPreview}
  />
`;
