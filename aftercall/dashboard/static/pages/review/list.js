/** Chooses what to review. */
import { Chip } from "../../components/chips.js";
import { ActionButton } from "../../components/controls.js";
import { scopedHref } from "../../components/filters.js";
import { Card, Page } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { Table } from "../../components/table.js";
import { toast } from "../../components/toast.js";
import { download } from "../../lib/api.js";
import { useAgentsWithGoals, useMonitors } from "../../lib/choices.js";
import { agentName } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { KINDS, monitorAgents } from "../monitors/check.js";

/** `scope` is a `ScopeInput`. */
export const queueHref = ({ agentId, goalName, monitorId }) =>
  scopedHref(monitorId ? ["review", "monitors", monitorId] : ["review", "agents", agentId, goalName]);

async function exportLabels() {
  const file = await download("/api/reviews/labels.jsonl");
  if (!file.size) return toast("No goal has been reviewed yet.", "bad");
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: "labels.jsonl",
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

const COLUMNS = [
  {
    title: "Question",
    kind: "fill",
    cell: ({ name }) => html`
      <strong>${name}</strong>
    `,
  },
  {
    title: "Kind",
    cell: ({ kind }) => html`
      <${Chip}>${KINDS[kind]}<//>
    `,
  },
  {
    title: "Agents",
    kind: "muted",
    cell: ({ owner }) => html`
      <span class="clip">${owner}</span>
    `,
  },
];

function questions(agents, monitors) {
  const goals = agents.flatMap((agent) =>
    agent.goalNames.map((name) => ({
      name,
      kind: "GOAL",
      owner: agentName(agent),
      id: queueHref({ agentId: agent.id, goalName: name }),
    })),
  );
  const flags = monitors.filter(({ kind }) => kind !== "SCORE");
  return [
    ...goals,
    ...flags.map((monitor) => ({
      ...monitor,
      owner: monitorAgents(monitor, agents),
      id: queueHref({ monitorId: monitor.id }),
    })),
  ];
}

export function ReviewPage() {
  const [agents, monitors] = [useAgentsWithGoals(), useMonitors()];
  const empty = html`
    <${Empty} icon="review" title="Nothing to review yet">Goals and flag monitors appear here once they exist.<//>
  `;
  return html`
    <${Page}
      title="Review"
      actions=${html`
        <${ActionButton} action=${exportLabels}>Export labels<//>
      `}
      about="Is the judge right? Choose a question and answer it yourself on calls drawn at random. Your answers measure the judge, and give a rate that allows for its mistakes."
    >
      <${Loaded} query=${agents.data ? monitors : agents}>
        ${() => html`
          <${Card} flush>
            <${Table}
              label="Questions"
              rows=${questions(agents.data, monitors.data)}
              columns=${COLUMNS}
              empty=${empty}
              link=${({ id }) => id}
            />
          <//>
        `}
      <//>
    <//>
  `;
}
