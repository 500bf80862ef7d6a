/** Who changed what. */
import { Moment } from "../../components/chips.js";
import { Filter } from "../../components/filters.js";
import { Card } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Pager, Table, Titled } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { plural } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useAll, useQuery } from "../../lib/query.js";
import { callHref, href, useParams } from "../../lib/router.js";
import { TeamPage } from "./team.js";

const ENTRIES = gql`query AuditEntries($tokenName: String, $action: String, $after: String) {
  auditEntries(tokenName: $tokenName, action: $action, after: $after) {
    nodes { id at tokenName action subjectId subjectName sessionId calls } pageInfo { ...More }
  }
}`;
const NAMES = gql`query TokenNames($after: String) {
  tokens(first: 100, after: $after) { nodes { name } pageInfo { ...More } }
}`;

const ACTIONS = {
  agentGoalsSet: "Set an agent's goals",
  alertCreate: "Created an alert",
  alertDelete: "Deleted an alert",
  alertTest: "Tested an alert",
  alertUpdate: "Edited an alert",
  backup: "Started a backup",
  callsRejudge: "Judged calls again",
  digestCreate: "Created a digest",
  digestDelete: "Deleted a digest",
  digestSend: "Sent a digest",
  digestUpdate: "Edited a digest",
  dimensionErase: "Erased by a dimension's value",
  experimentConclude: "Concluded an experiment",
  experimentCreate: "Created an experiment",
  experimentDelete: "Deleted an experiment",
  experimentEvaluateMissing: "Evaluated calls for an experiment",
  experimentReopen: "Reopened an experiment",
  experimentUpdate: "Edited an experiment",
  failedCallsRetry: "Retried failed calls",
  judgeRunCancel: "Stopped a run",
  monitorArchive: "Archived a monitor",
  monitorCreate: "Created a monitor",
  monitorDisable: "Disabled a monitor",
  monitorEnable: "Enabled a monitor",
  monitorEvaluateMissing: "Evaluated calls for a monitor",
  monitorTry: "Tried a monitor",
  monitorUpdate: "Edited a monitor",
  outcomeDeclare: "Declared an outcome",
  promptVersionRegister: "Registered a prompt version",
  reasonsFind: "Asked for reasons",
  rereadApply: "Read calls again",
  rereadCancel: "Stopped reading calls again",
  rereadPreview: "Previewed reading calls again",
  reviewDelete: "Removed a review",
  reviewDraw: "Drew a call to review",
  reviewSkip: "Skipped a review",
  reviewSubmit: "Reviewed a verdict",
  reviewUndo: "Undid a review",
  reviewUnskip: "Took back a skip",
  sessionErase: "Erased a call",
  sessionRetry: "Retried a call",
  tokenCreate: "Created a token",
  tokenRevoke: "Revoked a token",
  unmatchedOutcomesDiscard: "Discarded unmatched outcomes",
  waitingCallsJudge: "Judged waiting calls",
};

function about({ action, subjectId, subjectName, calls }) {
  const subject = subjectName ?? subjectId?.replace(/^goal:/, "").replace(/^monitor:.*/, "A monitor");
  const isCounted = calls != null && !action.startsWith("session");
  return [subject, isCounted && plural(calls, "call")].filter(Boolean).join(" · ");
}

function subjectHref({ action, subjectId, sessionId }) {
  if (sessionId) return callHref(sessionId);
  const kind = action.match(/^(agent|alert|digest|experiment|monitor|outcome)(?!Delete)[A-Z]/)?.[1];
  return kind && subjectId && href([`${kind}s`, subjectId]);
}

const COLUMNS = [
  {
    title: "Change",
    kind: "fill",
    cell: (entry) => html`
      <${subjectHref(entry) ? "a" : "span"} class="plain" href=${subjectHref(entry) || null}>
        <${Titled} title=${ACTIONS[entry.action] ?? entry.action} note=${about(entry)} />
      <//>
    `,
  },
  {
    title: "By",
    cell: ({ tokenName, at }) => html`
      <span class="clip" title=${tokenName}>${tokenName}</span>
      <small class="below"><${Moment} time=${at} /></small>
    `,
  },
];

export function AuditPage() {
  const { by, change, after } = useParams();
  const query = useQuery(ENTRIES, { tokenName: by, action: change, after });
  const named = useAll(NAMES, {}, (data) => data.tokens).data ?? [];
  const names = [...new Set(["AFTERCALL_API_TOKEN", ...named.map(({ name }) => name).sort()])];
  const changes = Object.entries(ACTIONS).sort(([, a], [, b]) => a.localeCompare(b));
  const actions = html`
    <${Filter} name="by" label="By" blank="Anyone" options=${names.map((name) => [name, name])} />
    <${Filter} name="change" label="Change" blank="Any change" options=${changes} />
  `;
  const empty = html`
    <${Empty} icon="team" title=${by || change ? "No such changes" : "Nothing has been changed yet"}>
      Each review, edit, run, erasure, backup and change of a token is listed here, with who made it.
    <//>
  `;
  return html`
    <${TeamPage} tab="audit" actions=${actions}>
      <${Loaded} query=${query}>
        ${({ auditEntries }) => html`
          <${Card} flush>
            <${Table} label="Changes" rows=${auditEntries.nodes} columns=${COLUMNS} empty=${empty} />
            <${Pager} pageInfo=${auditEntries.pageInfo} />
          <//>
        `}
      <//>
    <//>
  `;
}
