/** The table of calls that most pages end with. */
import { gql } from "../lib/api.js";
import { agentName, duration, isScripted } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { callHref } from "../lib/router.js";
import { Chip, GoalChip, Moment, ScriptedChip, StatusChip } from "./chips.js";
import { NoCalls } from "./filters.js";
import { Pager, Table } from "./table.js";

gql`fragment CallRow on Session { id startedAt durationMs promptVersion { label } }`;
gql`fragment CallPage on SessionConnection {
  nodes { ...CallRow status simulated goals { name applies verdict { met whatWentWrong judgeModel review { agrees } } } }
  pageInfo { ...More }
}`;

export const goalCite = (name) => `goal:${name}`;
export const monitorCite = (id) => `monitor:${id}`;
export const citeOf = ({ goalName, monitorId }) => (monitorId ? monitorCite(monitorId) : goalCite(goalName));

const Goals = ({ call }) => html`
  <span class="chips">
    ${
      call.status !== "JUDGED" &&
      html`
        <${StatusChip} status=${call.status} />
      `
    }
    ${call.goals.map(
      (goal) => html`
        <${GoalChip} key=${goal.name} goal=${goal} href=${callHref(call.id, goalCite(goal.name))} />
      `,
    )}
    ${
      call.status === "JUDGED" &&
      !call.goals.length &&
      html`
        <span class="muted">No goals</span>
      `
    }
    ${
      call.simulated &&
      html`
        <${Chip}>Test call<//>
      `
    }
  </span>
`;

const scriptOf = (call) => call.goals.map(({ verdict }) => verdict?.judgeModel).find(isScripted);

const GOALS = {
  title: "Goals",
  kind: "fill",
  cell: (call) => html`
    <span class="remark">
      <${Goals} call=${call} />
      <${ScriptedChip} model=${scriptOf(call)} />
    </span>
  `,
};

/** A column of what the judge said about one goal or monitor. */
export const remarkColumn = (title, remarkOf) => ({
  title,
  kind: "fill",
  cell(call) {
    const { chip, text, model } = remarkOf(call);
    return html`
      <span class="remark">
        ${chip}
        <span dir="auto" title=${text}>${text}</span>
        <${ScriptedChip} model=${model} />
      </span>
    `;
  },
});

export function wentWrongColumn(goalName) {
  return remarkColumn("What went wrong", (call) => {
    const verdict = call.goals.find((goal) => goal.name === goalName)?.verdict;
    return { text: verdict?.whatWentWrong, model: verdict?.judgeModel };
  });
}

/** `cite` is the verdict that a call opens at. */
export function CallTable({
  page,
  withAgent,
  cite,
  main = GOALS,
  empty = html`
    <${NoCalls} />
  `,
}) {
  const columns = [
    {
      title: "Started",
      cell: (call) => html`
        <${Moment} time=${call.startedAt} />
        <span class="on-phone">
          ${
            withAgent &&
            html`
              <small class="clip">${agentName(call.agent)}</small>
            `
          }
          <code class="clip">${call.id}</code>
        </span>
      `,
    },
    {
      title: "Call",
      kind: "optional",
      cell: (call) => html`
        <code class="clip" data-call=${call.id} title=${call.id}>${call.id}</code>
      `,
    },
    withAgent && {
      title: "Agent",
      kind: "optional",
      cell: (call) => html`
        <span class="clip">${agentName(call.agent)}</span>
      `,
    },
    main,
    {
      title: "Version",
      kind: "optional muted",
      cell: (call) => html`
        <span class="clip">${call.promptVersion?.label ?? "–"}</span>
      `,
    },
    { title: "Length", kind: "number optional muted", cell: (call) => duration(call.durationMs) },
  ];
  return html`
    <${Table}
      label="Calls"
      rows=${page.nodes}
      columns=${columns}
      link=${(call) => callHref(call.id, cite)}
      empty=${empty}
    />
    <${Pager} pageInfo=${page.pageInfo} />
  `;
}
