/** How far work in the background has come, and how it ended. */
import { gql, mutate, refresh } from "../lib/api.js";
import { count, plural, ratio } from "../lib/format.js";
import { may } from "../lib/me.js";
import { html, useEffect, useRef } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { store } from "../lib/store.js";
import { ActionButton, Button } from "./controls.js";
import { Meter } from "./graphics.js";
import { Notice } from "./states.js";

gql`fragment Run on JudgeRun {
  id kind status createdAt totalCalls finishedCalls
  outcome { judgedCalls failedCalls skippedCalls failures { message calls } }
}`;

const CANCEL = gql`mutation CancelRun($id: ID!) { judgeRunCancel(id: $id) { ...Started } }`;
const ACTIVE = gql`query ActiveRuns($anyWatched: Boolean!) {
  analyzer { activeRuns { ...Run } recentRuns @include(if: $anyWatched) { ...Run } }
}`;

export const RUN_TITLES = {
  WAITING: "Judging waiting calls",
  RETRY: "Retrying failed calls",
  EXPERIMENT: "Evaluating for an experiment",
  MONITOR: "Evaluating for a monitor",
  REJUDGE: "Judging again",
};

/** The page on which each run was started or seen running, by id. Its outcome shows there until it is dismissed. */
const watched = store({});
export const watchRun = (id, page = location.pathname) => watched.set({ ...watched.get(), [id]: page });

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
  useEffect(() => watchRun(id), [id]);
  const stop = html`
    <${ActionButton} action=${() => mutate(CANCEL, { id })}>Stop<//>
  `;
  return html`
    <${Progress} title=${RUN_TITLES[kind]} done=${finishedCalls} total=${totalCalls} noun="call" action=${stop} />
  `;
}

export function outcomeText({ status, totalCalls, finishedCalls, outcome }) {
  const { judgedCalls, failedCalls, skippedCalls } = outcome;
  // A run in a store of an earlier release has only its count.
  if (finishedCalls && !(judgedCalls + failedCalls + skippedCalls))
    return `${count(finishedCalls)} of ${plural(totalCalls, "call")} done.`;
  const parts = [
    `${count(judgedCalls)} of ${plural(totalCalls, "call")} judged`,
    failedCalls > 0 && `${count(failedCalls)} failed`,
    skippedCalls > 0 && `${count(skippedCalls)} no longer needed it`,
    status === "CANCELLED" && "then it was stopped",
  ];
  return `${parts.filter(Boolean).join(", ")}.`;
}

export const RunFailures = ({ run }) =>
  run.outcome.failures.map(
    ({ message, calls }) => html`
      <p class="cause">${plural(calls, "call")}: ${message}</p>
    `,
  );

/** How a run ended, if it was watched on this page. */
export function RunOutcome({ run }) {
  if (watched.use()[run?.id] !== location.pathname || isRunning(run)) return null;
  const { failedCalls } = run.outcome;
  const dismiss = html`
    <${Button} kind="quiet" icon="cross" label="Dismiss" onClick=${() => watchRun(run.id, null)} />
  `;
  return html`
    <${Notice} tone=${failedCalls ? "warn" : run.status === "FINISHED" ? "good" : "info"} action=${dismiss}>
      <strong role="status">${RUN_TITLES[run.kind]}: ${outcomeText(run)}</strong>
      <${RunFailures} run=${run} />
      ${failedCalls > 0 && run.kind === "REJUDGE" && "Those calls keep their old verdicts."}
    <//>
  `;
}

/** The runs under way, of some `kinds` or of all, and then their outcomes. When the last ends, the page is read again. */
export function ActiveRuns({ kinds = Object.keys(RUN_TITLES) }) {
  const chosen = (runs = []) => runs.filter((run) => kinds.includes(run.kind));
  const every = ({ analyzer }) => chosen(analyzer.activeRuns).length > 0 && 1;
  const anyWatched = Object.values(watched.use()).includes(location.pathname);
  const { data } = useQuery(ACTIVE, { anyWatched }, { every, skip: !may("READ_ALL") });
  const runs = chosen(data?.analyzer.activeRuns);
  const wasActive = useRef(false);
  useEffect(() => {
    if (wasActive.current && !runs.length) refresh();
    wasActive.current = runs.length > 0;
  });
  return html`
    ${runs.map(
      (run) => html`
        <${RunProgress} key=${run.id} run=${run} />
      `,
    )}
    ${chosen(data?.analyzer.recentRuns).map(
      (run) => html`
        <${RunOutcome} key="ended ${run.id}" run=${run} />
      `,
    )}
  `;
}
