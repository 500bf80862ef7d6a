/** Judging stored calls: first what it would cost, then how far it has come. */
import { gql, mutate, refresh } from "../lib/api.js";
import { compact, count, dollars, isScripted, plural, ratio } from "../lib/format.js";
import { html, useEffect, useRef } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { ScriptedChip } from "./chips.js";
import { ActionButton } from "./controls.js";
import { Dialog, DialogButton } from "./dialog.js";
import { Meter } from "./graphics.js";
import { Facts } from "./page.js";
import { Loaded, Notice } from "./states.js";

gql`fragment Cost on CostPreview { modelRequests inputTokens outputTokens judgeModel costUsd }`;
gql`fragment Preview on RunPreview { ...Cost calls judgeRuns }`;
gql`fragment Run on JudgeRun { id kind status totalCalls finishedCalls }`;
gql`fragment Started on JudgeRunPayload { run { id } userErrors { message } }`;

const CANCEL = gql`mutation CancelRun($id: ID!) { judgeRunCancel(id: $id) { ...Started } }`;

const ACTIVE = gql`query ActiveRuns { analyzer { activeRuns { ...Run } } }`;

const RUN_TITLES = {
  WAITING: "Judging waiting calls",
  RETRY: "Retrying failed calls",
  EXPERIMENT: "Evaluating for an experiment",
  MONITOR: "Evaluating for a monitor",
  REJUDGE: "Judging again",
};

export const isRunning = (run) => run?.status === "RUNNING";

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

export const Progress = ({ title, done, total, noun, action }) => html`
  <div class="notice info progress">
    <span class="spinner" />
    <span>${title}: ${count(done)} of ${plural(total, noun)}</span>
    <span class="grow" role="progressbar" aria-label=${title} aria-valuenow=${done} aria-valuemax=${total}>
      <${Meter} share=${ratio(done, total)} />
    </span>
    ${action}
  </div>
`;

export function RunProgress({ run: { id, kind, finishedCalls, totalCalls } }) {
  const stop = html`
    <${ActionButton} action=${() => mutate(CANCEL, { id })}>Stop<//>
  `;
  return html`
    <${Progress} title=${RUN_TITLES[kind]} done=${finishedCalls} total=${totalCalls} noun="call" action=${stop} />
  `;
}

/** The runs under way, of some `kinds` or of all. When the last one ends, the page is read again. */
export function ActiveRuns({ kinds = Object.keys(RUN_TITLES) }) {
  const shown = (data) => data?.analyzer.activeRuns.filter((run) => kinds.includes(run.kind)) ?? [];
  const runs = shown(useQuery(ACTIVE, {}, { every: (data) => (shown(data).length ? 1 : 30) }).data);
  const wasActive = useRef(false);
  useEffect(() => {
    if (wasActive.current && !runs.length) refresh();
    wasActive.current = runs.length > 0;
  });
  return runs.map(
    (run) => html`
      <${RunProgress} key=${run.id} run=${run} />
    `,
  );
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
