/** An analysis's reasons, with examples of the chosen one. */
import { percent, plural, ratio } from "../lib/format.js";
import { classes, html } from "../lib/preact.js";
import { here, href, useParams } from "../lib/router.js";
import { Moment } from "./chips.js";
import { Meter } from "./graphics.js";
import { CountLink } from "./page.js";
import { Table, Titled } from "./table.js";

const MOST_GROUPS_WITH_BARS = 3;

/** One column for each version or arm. Their bars share a scale. */
function groupColumns({ groups, reasons }) {
  const largest = Math.max(...reasons.flatMap((reason) => reason.groups.map((group) => group.rateOfCalls)));
  const manyAgents = new Set(groups.map(({ promptVersion }) => promptVersion?.agent.id)).size > 1;
  return groups.map(({ label, judgedCount, promptVersion }, at) => ({
    title: html`
      ${
        manyAgents &&
        promptVersion &&
        html`
          <span class="clip">${promptVersion.agent.id}</span>
        `
      }
      <span class="clip" title=${plural(judgedCount, "judged call")}>${label}</span>
    `,
    cell: ({ groups: { [at]: group } }) => html`
      <span class="rate small" title=${plural(group.count, "sorted failure")}>
        <${Meter}
          share=${ratio(group.rateOfCalls, largest)}
          tone=${groups.length === 2 ? ["arm-a", "arm-b"][at] : "accent"}
        />
        ${percent(group.rateOfCalls)}
      </span>
    `,
  }));
}

function Share({ reason: { share, interval } }) {
  return html`
    <span class="rate">
      <strong>${percent(share)}</strong>
      <${Meter} share=${share} tone="bad" />
    </span>
    ${
      interval &&
      html`
        <small title="95% interval">${percent(interval.low)} to ${percent(interval.high)}</small>
      `
    }
  `;
}

export function ReasonTable({ analysis }) {
  const { reason: wanted } = useParams();
  const rows = analysis.reasons.map((reason) => ({ ...reason, id: reason.name }));
  const chosen = rows.find(({ id }) => id === wanted) ?? rows[0];
  if (!chosen) return null;
  const callsHref = ({ name }, params) => href(["calls", "reasons", analysis.id, name], params);
  const compares = analysis.groups.length > 1;
  const columns = [
    {
      title: "Reason",
      kind: "fill",
      cell: (reason) => html`
        <${Titled} title=${reason.name} note=${reason.description} />
      `,
    },
    {
      title: analysis.sampled ? "In the sample" : "Failures",
      kind: "number optional",
      cell: (reason) => html`
        <${CountLink} calls=${reason.count} href=${callsHref(reason)} />
      `,
    },
    {
      title: "Share",
      cell: (reason) => html`
        <${Share} reason=${reason} />
      `,
    },
    ...(compares ? groupColumns(analysis) : []),
  ];
  return html`
    <div class=${classes("reasons", analysis.groups.length > MOST_GROUPS_WITH_BARS && "crowded")}>
      <${Table}
        label="Reasons"
        rows=${rows}
        columns=${columns}
        current=${chosen.id}
        link=${({ id }) => here({ reason: id })}
      />
    </div>
    <div class="examples">
      <h3 class="eyebrow">Examples of “${chosen.name}”</h3>
      <ul aria-label="Examples">
        ${chosen.examples.map(
          ({ id, startedAt, line }) => html`
            <li>
              <a class="plain" href=${callsHref(chosen, { call: id, cite: analysis.subject })}>
                <span class="muted"><${Moment} time=${startedAt} /></span>
                <span dir="auto">${line}</span>
              </a>
            </li>
          `,
        )}
      </ul>
      <p><a href=${callsHref(chosen)}>List its ${plural(chosen.count, "call")}</a></p>
      ${
        compares &&
        html`
          <small>
            The columns for each ${analysis.groups[0].promptVersion ? "version" : "arm"} give the share of its judged
            calls that fail for that reason. They describe, and test nothing.
          </small>
        `
      }
    </div>
  `;
}
