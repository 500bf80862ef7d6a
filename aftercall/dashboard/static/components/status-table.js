/** How many calls have each status. */
import { gql } from "../lib/api.js";
import { count, ratio } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { STATUSES, StatusChip } from "./chips.js";
import { Meter } from "./graphics.js";
import { Table } from "./table.js";

gql`fragment Statuses on StatusCounts {
  total OPEN: open PENDING: pending JUDGED: judged FAILED: failed
  NO_TRANSCRIPT: noTranscript NOTHING_TO_JUDGE: nothingToJudge
}`;

/** Each status leads to its calls. */
export function StatusTable({ counts, callsHref }) {
  const columns = [
    {
      title: "Status",
      cell: ({ id }) => html`
        <${StatusChip} status=${id} />
      `,
    },
    {
      title: "Share",
      kind: "fill",
      cell: ({ id }) => html`
        <${Meter} share=${ratio(counts[id], counts.total)} />
      `,
    },
    { title: "Calls", kind: "number", cell: ({ id }) => count(counts[id]) },
  ];
  const rows = Object.keys(STATUSES).map((id) => ({ id }));
  return html`
    <${Table} label="Calls by status" rows=${rows} columns=${columns} link=${({ id }) => callsHref({ status: id })} />
  `;
}
