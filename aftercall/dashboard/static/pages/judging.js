/** How the judge is doing, and the calls that it has left behind. */
import { Ago, Chip, ScriptedChip } from "../components/chips.js";
import { FailureCauses } from "../components/failure-causes.js";
import { FilterBar, useFilters } from "../components/filters.js";
import { Card, Facts, Page, Stat, Stats } from "../components/page.js";
import { ActiveRuns, outcomeText, RUN_TITLES, RunFailures } from "../components/progress.js";
import { Rejudge } from "../components/rejudge.js";
import { JudgeWaiting, RetryFailed } from "../components/runs.js";
import { Loaded } from "../components/states.js";
import { StatusTable } from "../components/status-table.js";
import { Table } from "../components/table.js";
import { gql } from "../lib/api.js";
import { compact, count } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { RereadCard } from "./reread.js";

const ANALYZER = gql`query Analyzer {
  analyzer {
    pausedReason judgeModel leader backlog oldestQueuedAt waitingCalls
    spentToday { requests inputTokens outputTokens } recentRuns { ...Run }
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

const RUN_COLUMNS = [
  {
    title: "Started",
    kind: "muted",
    cell: (run) => html`
      <${Ago} time=${run.createdAt} />
    `,
  },
  {
    title: "Outcome",
    kind: "fill",
    cell: (run) => html`
      <p class="cause"><strong>${RUN_TITLES[run.kind]}: ${outcomeText(run)}</strong></p>
      <${RunFailures} run=${run} />
    `,
  },
];

const RecentRuns = ({ runs }) =>
  runs?.length > 0 &&
  html`
    <${Card} flush title="Recent runs"><${Table} label="Runs" rows=${runs} columns=${RUN_COLUMNS} /><//>
  `;

export function JudgingPage() {
  const status = useQuery(ANALYZER, {}, { every: ({ analyzer }) => analyzer.backlog > 0 && 2 });
  const filters = useFilters({ withTestCalls: true });
  const { filter } = filters;
  const counts = useQuery(COUNTS, { filter });
  const { JUDGED, FAILED, PENDING } = counts.data?.statusCounts ?? {};
  return html`
    <${Page}
      title="Judging"
      actions=${
        status.data?.analyzer.waitingCalls > 0 &&
        html`
          <${JudgeWaiting} />
        `
      }
    >
      <${ActiveRuns} />
      <${Loaded} query=${status}>
        ${({ analyzer }) => html`
          <${Analyzer} analyzer=${analyzer} />
        `}
      <//>
      <${FilterBar} filters=${filters}>
        ${
          FAILED > 0 &&
          html`
            <${RetryFailed} filter=${filter} />
          `
        }
        <${Rejudge} scope=${{}} filter=${filter} haveVerdicts=${JUDGED + FAILED + PENDING > 0} />
      <//>
      <${Card} flush title="Every call received">
        <${Loaded} query=${counts}>
          ${(data) => html`
            <${StatusTable} counts=${data.statusCounts} callsHref=${filters.callsHref} />
          `}
        <//>
      <//>
      <${FailureCauses} filters=${filters} />
      <${RecentRuns} runs=${status.data?.analyzer.recentRuns} />
      <${RereadCard} />
    <//>
  `;
}
