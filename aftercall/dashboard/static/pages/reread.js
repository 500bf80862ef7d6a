/** Rebuilds stored calls from their telemetry: first a preview, then the change. */
import { Ago } from "../components/chips.js";
import { ActionButton } from "../components/controls.js";
import { ConfirmButton } from "../components/dialog.js";
import { Card } from "../components/page.js";
import { isRunning, Progress } from "../components/progress.js";
import { Cost } from "../components/runs.js";
import { gql, mutate } from "../lib/api.js";
import { count, period, plural } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";

const LATEST = gql`query LatestReread {
  reread {
    id isPreview status createdAt agentId startedFrom startedBefore totalCalls finishedCalls
    changedCalls newTranscripts withheldCalls expiredCalls skippedCalls cost { ...Cost }
  }
}`;
const PREVIEW = gql`mutation PreviewReread { rereadPreview { userErrors { message } } }`;
const APPLY = gql`mutation ApplyReread($id: ID!) { rereadApply(previewId: $id) { userErrors { message } } }`;
const CANCEL = gql`mutation CancelReread($id: ID!) { rereadCancel(id: $id) { userErrors { message } } }`;

function Running({ reread: { id, isPreview, finishedCalls, totalCalls } }) {
  const stop = html`
    <${ActionButton} action=${() => mutate(CANCEL, { id })}>Stop<//>
  `;
  const title = isPreview ? "Looking for changes" : "Reading again";
  const total = Math.max(totalCalls, finishedCalls);
  return html`
    <${Progress} title=${title} done=${finishedCalls} total=${total} noun="call" action=${stop} />
  `;
}

function Findings({ reread }) {
  const { isPreview, status, agentId, startedFrom, startedBefore } = reread;
  const ifAny = (number) => number > 0 && count(number);
  const scope = [agentId && `of ${agentId}`, (startedFrom || startedBefore) && period({ startedFrom, startedBefore })];
  const facts = [
    [
      `${isPreview ? "Previewed" : "Applied"}${status === "CANCELLED" ? ", and stopped" : ""}`,
      html`
        <${Ago} time=${reread.createdAt} />
      `,
    ],
    ["Calls checked", [count(reread.finishedCalls), ...scope].filter(Boolean).join(" ")],
    [isPreview ? "Would change" : "Changed", count(reread.changedCalls)],
    ["With another transcript", ifAny(reread.newTranscripts)],
    ["No longer fit to judge", ifAny(reread.withheldCalls)],
    ["Telemetry expired", ifAny(reread.expiredCalls)],
    ["Skipped", ifAny(reread.skippedCalls)],
  ];
  return html`
    <${Cost} preview=${reread.cost} facts=${facts} />
  `;
}

function Apply({ reread: { id, changedCalls, cost } }) {
  const title = `Change ${plural(changedCalls, "call")}`;
  return html`
    <${ConfirmButton}
      kind="primary"
      question="${title}?"
      submit=${title}
      consequence="Verdicts on the old transcripts are dropped for good, and the judge gets ${plural(cost.modelRequests, "request")}."
      action=${() => mutate(APPLY, { id })}
    >
      ${title}
    <//>
  `;
}

export function RereadCard() {
  const reread = useQuery(LATEST, {}, { late: true, every: (data) => isRunning(data.reread) && 1 }).data?.reread;
  const canApply = reread?.isPreview && reread.status === "FINISHED" && reread.changedCalls > 0;
  const actions = html`
    <${ActionButton} action=${() => mutate(PREVIEW)}>Preview changes<//>
    ${
      canApply &&
      html`
        <${Apply} reread=${reread} />
      `
    }
  `;
  return html`
    <${Card} title="Read stored calls again" actions=${!isRunning(reread) && actions}>
      <p class="muted">
        A new release may read your telemetry better. This rebuilds every stored call that still has its telemetry, and
        yields to live calls. A verdict on an unchanged transcript is kept.
      </p>
      ${
        reread &&
        html`
          <${isRunning(reread) ? Running : Findings} reread=${reread} />
        `
      }
    <//>
  `;
}
