/** Judging stored calls: what a run would cost, and the buttons that start one. */
import { gql, mutate } from "../lib/api.js";
import { compact, count, dollars, isScripted, plural } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { ScriptedChip } from "./chips.js";
import { Dialog, DialogButton } from "./dialog.js";
import { Facts } from "./page.js";
import { Loaded, Notice } from "./states.js";

gql`fragment Cost on CostPreview { modelRequests inputTokens outputTokens judgeModel costUsd }`;
gql`fragment Preview on RunPreview { ...Cost calls judgeRuns }`;
gql`fragment Started on JudgeRunPayload { userErrors { message } }`;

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

/** `children` are fields that change the variables. Only a run whose preview is on show can be started. */
export function RunDialog({ title, about, query, variables, previewOf, start, unsettled, onClose, children }) {
  const result = useQuery(query, variables);
  const preview = result.data && previewOf(result.data);
  const submit = preview?.calls ? `Judge ${plural(preview.calls, "call")}` : "Judge";
  const disabled = !preview?.calls || result.stale || unsettled;
  return html`
    <${Dialog}
      title=${title}
      submit=${submit}
      disabled=${disabled}
      onSubmit=${() => mutate(start, variables)}
      onClose=${onClose}
    >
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

const RETRY_PREVIEW = gql`query RetryPreview($agentId: ID) {
  analyzer { retryPreview(agentId: $agentId) { ...Preview } }
}`;
const RETRY = gql`mutation RetryFailed($agentId: ID) { failedCallsRetry(agentId: $agentId) { ...Started } }`;
const WAITING_PREVIEW = gql`query WaitingPreview { analyzer { waitingPreview { ...Preview } } }`;
const JUDGE_WAITING = gql`mutation JudgeWaiting { waitingCallsJudge { ...Started } }`;

export const RetryFailed = ({ agentId }) => html`
  <${RunButton}
    title="Retry failed calls"
    icon="retry"
    about="Each call that the judge failed on gets 3 more attempts, whenever it started."
    query=${RETRY_PREVIEW}
    start=${RETRY}
    variables=${{ agentId }}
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
