import { monitorLook } from "../../call/verdicts.js";
import { CallTable, monitorCite, remarkColumn } from "../../components/calls.js";
import { LookChip } from "../../components/chips.js";
import { oneOf } from "../../components/filters.js";
import { Loaded } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";

gql`fragment MonitoredCall on Session {
  agent { id name } monitorVerdicts { monitorId revision value reasoning judgeModel }
}`;
const CALLS = gql`query MonitorCalls($id: ID!, $outcome: CallOutcome!, $filter: SessionFilter, $after: String) {
  monitor(id: $id) {
    sessions(outcome: $outcome, filter: $filter, first: 25, after: $after) {
      nodes { ...CallRow ...MonitoredCall }
      pageInfo { ...More }
    }
  }
}`;

const BAD_AND_GOOD = {
  GOAL: ["Unmet", "Met"],
  SCORE: ["Low scores", "High scores"],
  FLAG: ["Affected", "Clear"],
  RULE: ["Affected", "Clear"],
};

/** Words for each `CallOutcome` but BAD, which is `bad`. */
export function outcomes(kind, hasCondition = true) {
  const [bad, good] = BAD_AND_GOOD[kind] ?? ["Worse", "Better"];
  return {
    bad,
    others: [
      ["GOOD", good],
      ["JUDGED", "All judged"],
      ["UNJUDGED", "Not judged"],
      ...(hasCondition ? [["NOT_APPLICABLE", "Not applicable"]] : []),
    ],
  };
}

/** The outcome that the address names. One that is not known reads as the default. */
export const useOutcome = (kind) => oneOf(outcomes(kind).others)(useParams().outcome ?? "") ?? "BAD";

export const reasoningColumn = (id) =>
  remarkColumn("Why it was flagged", (call) => {
    const verdict = call.monitorVerdicts.find(({ monitorId }) => monitorId === id);
    return { text: verdict?.reasoning, model: verdict?.judgeModel };
  });

export function verdictColumn(monitor, outcome) {
  return remarkColumn("Verdict", (call) => {
    const verdict = call.monitorVerdicts.find(({ monitorId }) => monitorId === monitor.id);
    // A call that is not judged may still hold the verdict of an older revision.
    if (!verdict || outcome === "UNJUDGED") return { text: "Not judged" };
    if (verdict.revision !== monitor.revision) return { text: `Judged again since, at revision ${verdict.revision}` };
    return {
      chip: html`
        <${LookChip} look=${monitorLook(monitor, verdict.value)} />
      `,
      text: verdict.reasoning,
      model: verdict.judgeModel,
    };
  });
}

export function MonitorCalls({ monitor, filter, empty }) {
  const [outcome, { after }] = [useOutcome(monitor.kind), useParams()];
  return html`
    <${Loaded} query=${useQuery(CALLS, { id: monitor.id, outcome, filter, after })}>
      ${(data) => html`
        <${CallTable}
          page=${data.monitor.sessions}
          withAgent
          cite=${monitorCite(monitor.id)}
          main=${verdictColumn(monitor, outcome)}
          empty=${empty}
        />
      `}
    <//>
  `;
}
