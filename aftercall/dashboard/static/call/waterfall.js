/** A call's spans on one time axis, each under its parent. */
import { Button } from "../components/controls.js";
import { width } from "../components/graphics.js";
import { Facts } from "../components/page.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { gql } from "../lib/api.js";
import { duration } from "../lib/format.js";
import { classes, html, useMemo, useState } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { LongText } from "./transcript.js";

// Attributes can hold the whole conversation many times over, so they are read for one span at a time.
const SPANS = gql`query Spans($id: ID!, $after: String) {
  session(id: $id) {
    spans(first: 2000, after: $after) {
      edges { cursor node { traceId spanId parentSpanId name startedAt durationMs failed } }
      pageInfo { ...More }
    }
  }
}`;
const SPAN = gql`query Span($id: ID!, $after: String) {
  session(id: $id) {
    spans(first: 1, after: $after) {
      nodes {
        traceId spanId scope statusMessage attributes { key value } resourceAttributes { key value }
        events { name attributes { key value } }
      }
    }
  }
}`;
const DEEPEST_INDENT = 8;

/** Depth first. A span whose parent is missing, or that is its own ancestor, starts a tree of its own. */
function nested(edges, after) {
  const spans = edges.map(({ node }, at) => ({
    ...node,
    id: node.traceId + node.spanId,
    start: Date.parse(node.startedAt),
    after: at ? edges[at - 1].cursor : after,
  }));
  const ids = new Set(spans.map(({ id }) => id));
  const children = Map.groupBy(spans, (span) => span.traceId + span.parentSpanId);
  const rows = new Map();
  for (const root of [...spans.filter((span) => !ids.has(span.traceId + span.parentSpanId)), ...spans]) {
    const stack = [[root, 0]];
    while (stack.length) {
      const [span, depth] = stack.pop();
      if (rows.has(span.id)) continue;
      rows.set(span.id, { ...span, depth });
      stack.push(...(children.get(span.id) ?? []).map((child) => [child, depth + 1]).reverse());
    }
  }
  return [...rows.values()];
}

const Attributes = ({ title, attributes }) => html`
  <h4 class="eyebrow">${title}</h4>
  <${Facts}
    facts=${attributes.map(({ key, value }) => [
      key,
      html`
        <${LongText} text=${value} />
      `,
    ])}
  />
`;

function SpanDetails({ id, after }) {
  return html`
    <div class="span-details">
      <${Loaded} query=${useQuery(SPAN, { id, after }, { live: false })}>
        ${({ session }) =>
          session.spans.nodes.map(
            (span) => html`
              ${
                span.statusMessage &&
                html`
                  <${Notice} tone="warn">${span.statusMessage}<//>
                `
              }
              <${Facts}
                facts=${[
                  ["Trace", span.traceId],
                  ["Span", span.spanId],
                  ["Scope", span.scope],
                ]}
              />
              ${
                span.attributes.length > 0 &&
                html`
                  <${Attributes} title="Attributes" attributes=${span.attributes} />
                `
              }
              ${span.events.map(
                (event) => html`
                  <${Attributes} title="Event ${event.name}" attributes=${event.attributes} />
                `,
              )}
              <${Attributes} title="Resource" attributes=${span.resourceAttributes} />
            `,
          )}
      <//>
    </div>
  `;
}

function Rows({ id, edges, after }) {
  const [open, setOpen] = useState(null);
  const rows = useMemo(() => nested(edges, after), [edges]);
  const start = Math.min(...rows.map((span) => span.start));
  const length = Math.max(1, ...rows.map((span) => span.start + span.durationMs - start));
  return html`
    <div>
      <div class="span-row axis">
        <span>Span</span>
        <span class="span-ticks">
          <span>0</span>
          <span>${duration(length)}</span>
        </span>
        <span />
      </div>
      ${rows.map(
        (span) => html`
          <div key=${span.id}>
            <button
              class=${classes("span-row", span.failed && "failed")}
              aria-expanded=${open === span.id}
              onClick=${() => setOpen(open === span.id ? null : span.id)}
            >
              <span class="span-name" title=${span.name} style=${{ "--depth": Math.min(span.depth, DEEPEST_INDENT) }}>
                ${span.name}${span.failed && " (failed)"}
              </span>
              <span class="span-track">
                <i style=${{ left: width((span.start - start) / length), width: width(span.durationMs / length) }} />
              </span>
              <small>${duration(span.durationMs)}</small>
            </button>
            ${
              open === span.id &&
              html`
                <${SpanDetails} id=${id} after=${span.after} />
              `
            }
          </div>
        `,
      )}
    </div>
  `;
}

export function Waterfall({ id, spanCount }) {
  const [after, setAfter] = useState(null);
  return html`
    <${Loaded} query=${useQuery(SPANS, { id, after }, { live: false, round: spanCount })}>
      ${({ session }) => {
        if (!session.spans.edges.length)
          return html`
            <${Empty} icon="monitors" title="No spans">This call sent no traces, or they have expired.<//>
          `;
        const { edges, pageInfo } = session.spans;
        return html`
          <${Rows} id=${id} edges=${edges} after=${after} />
          <div class="row">
            ${
              after &&
              html`
                <${Button} onClick=${() => setAfter(null)}>First spans<//>
              `
            }
            ${
              pageInfo.hasNextPage &&
              html`
                <${Button} onClick=${() => setAfter(pageInfo.endCursor)}>Later spans<//>
              `
            }
          </div>
        `;
      }}
    <//>
  `;
}
