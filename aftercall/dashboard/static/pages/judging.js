/** How the judge is doing, and the calls that it has left behind. */
import { Ago, Chip, ScriptedChip } from "../components/chips.js";
import { FilterBar, useFilters } from "../components/filters.js";
import { Card, Facts, Page, Stat, Stats } from "../components/page.js";
import { ActiveRuns } from "../components/progress.js";
import { Rejudge } from "../components/rejudge.js";
import { JudgeWaiting, RetryFailed } from "../components/runs.js";
import { Loaded } from "../components/states.js";
import { StatusTable } from "../components/status-table.js";
import { gql } from "../lib/api.js";
import { compact, count } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { RereadCard } from "./reread.js";

const ANALYZER = gql`query Analyzer {
  analyzer {
    pausedReason judgeModel leader backlog oldestQueuedAt waitingCalls
    spentToday { requests inputTokens outputTokens }
  }
}`;
const COUNTS = gql`query StatusCounts($filter: SessionFilter) { statusCounts(filter: $filter) { ...Statuses } }`;

function Analyzer({ analyzer }) {
  const { pausedReason, judgeModel, leader, backlog, oldestQueuedAt, waitingCalls, spentToday } = analyzer;
  const facts = [
    [
      "State",
      pausedReason
        ? html`
            <${Chip} tone="warn" icon="pause">Paused<//>
          `
        : html`
            <${Chip} tone="good" icon="check">Running<//>
          `,
    ],
    [
      "Model",
      judgeModel
        ? html`
            ${judgeModel}${" "}
            <${ScriptedChip} model=${judgeModel} />
          `
        : "None",
    ],
    [
      "Leader",
      leader
        ? html`
            <code>${leader}</code>
          `
        : "None. No process is assembling or judging calls.",
    ],
  ];
  const tokens = `${compact(spentToday.inputTokens)} in · ${compact(spentToday.outputTokens)} out`;
  return html`
    <${Stats}>
      <${Stat}
        label="Backlog"
        value=${count(backlog)}
        note=${
          oldestQueuedAt
            ? html`
                Oldest queued${" "}
                <${Ago} time=${oldestQueuedAt} />
              `
            : "The queue is empty"
        }
      />
      <${Stat} label="Waiting calls" value=${count(waitingCalls)} note="Pending, and in no queue" />
      <${Stat} label="Requests today" value=${count(spentToday.requests)} note="Since midnight UTC" />
      <${Stat} label="Tokens today" value=${compact(spentToday.inputTokens + spentToday.outputTokens)} note=${tokens} />
    <//>
    <${Card} title="Judge"><${Facts} facts=${facts} /><//>
  `;
}

export function JudgingPage() {
  const status = useQuery(ANALYZER, {}, { every: ({ analyzer }) => analyzer.backlog > 0 && 2 });
  const filters = useFilters({ withTestCalls: true });
  const { filter } = filters;
  const counts = useQuery(COUNTS, { filter });
  return html`
    <${Page}
      title="Judging"
      actions=${html`
        <${RetryFailed} />
        <${JudgeWaiting} />
      `}
    >
      <${ActiveRuns} />
      <${Loaded} query=${status}>
        ${({ analyzer }) => html`
          <${Analyzer} analyzer=${analyzer} />
        `}
      <//>
      <${FilterBar} filters=${filters}><${Rejudge} scope=${{}} filter=${filter} /><//>
      <${Card} flush title="Every call received">
        <${Loaded} query=${counts}>
          ${(data) => html`
            <${StatusTable} counts=${data.statusCounts} callsHref=${filters.callsHref} />
          `}
        <//>
      <//>
      <${RereadCard} />
    <//>
  `;
}
