/** How far work in the background has come. */
import { gql, mutate, refresh } from "../lib/api.js";
import { count, plural, ratio } from "../lib/format.js";
import { html, useEffect, useRef } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { ActionButton } from "./controls.js";
import { Meter } from "./graphics.js";

gql`fragment Run on JudgeRun { id kind status totalCalls finishedCalls }`;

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
  const runs = shown(useQuery(ACTIVE, {}, { every: (data) => shown(data).length > 0 && 1 }).data);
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
