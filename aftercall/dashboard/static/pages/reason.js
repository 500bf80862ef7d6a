/** Every call that one reason counts. */
import { CallTable, wentWrongColumn } from "../components/calls.js";
import { Card, NotFound, Page } from "../components/page.js";
import { Loaded } from "../components/states.js";
import { gql } from "../lib/api.js";
import { count, period, plural } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { useParams } from "../lib/router.js";
import { reasoningColumn } from "./monitors/calls.js";

const REASON = gql`query ReasonCalls($id: ID!, $name: String!, $after: String) {
  reasonAnalysis(id: $id) {
    subject startedFrom startedBefore sampled sampleSize
    reason(name: $name) {
      description count
      sessions(after: $after) {
        ...CallPage nodes { agent { id name } monitorVerdicts { monitorId reasoning judgeModel } }
      }
    }
  }
}`;

function Calls({ analysis }) {
  const { subject, sampled, sampleSize, reason } = analysis;
  const [, kind, name] = subject.match(/^(\w+):(.*)$/s);
  const among = sampled ? `, among a random ${count(sampleSize)} failures` : "";
  return html`
    <${Card} flush title=${plural(reason.count, "call")} about="Of the calls ${period(analysis)}${among}.">
      <${CallTable}
        withAgent
        page=${reason.sessions}
        cite=${subject}
        main=${kind === "goal" ? wentWrongColumn(name) : reasoningColumn(name)}
      />
    <//>
  `;
}

/** `id` is the analysis's. */
export function ReasonPage({ id, name }) {
  const query = useQuery(REASON, { id, name, after: useParams().after });
  const analysis = query.data?.reasonAnalysis;
  if (query.data && !analysis?.reason)
    return html`
      <${NotFound} what="reason" />
    `;
  return html`
    <${Page} title=${name} trail=${[["Calls", ["calls"]]]} about=${analysis?.reason.description}>
      <${Loaded} query=${query}>
        ${() => html`
          <${Calls} analysis=${analysis} />
        `}
      <//>
    <//>
  `;
}
