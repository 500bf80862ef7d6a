/** Drawings that fit in a table's cell. */
import { percent } from "../lib/format.js";
import { html } from "../lib/preact.js";

export const width = (share) => `${(100 * Math.min(1, Math.max(0, share ?? 0))).toFixed(2)}%`;

export const Meter = ({ share, tone = "accent" }) => html`
  <span class="meter ${tone}" aria-hidden="true"><i style=${{ width: width(share) }} /></span>
`;

/** A completion rate: the met share in green, and the rest in red. */
export const Rate = ({ rate }) => html`
  <span class="rate">
    <strong>${percent(rate)}</strong>
    <${Meter} share=${rate} tone=${rate == null ? "" : "split"} />
  </span>
`;

const [WIDTH, HEIGHT, MARGIN] = [112, 28, 3];

/** `leastSpan` is the smallest range that fills the height, so that noise does not look like a cliff. */
export function Sparkline({ days, valueOf, format = percent, leastSpan = 0.4 }) {
  const points = days.map((day) => [Date.parse(day.day), valueOf(day)]).filter(([, value]) => value != null);
  if (!points.length)
    return html`
      <span class="muted">–</span>
    `;
  const values = points.map(([, value]) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const x = (time) => MARGIN + (WIDTH - 2 * MARGIN) * (last > first ? (time - first) / (last - first) : 1);
  const y = (value) =>
    HEIGHT / 2 - ((HEIGHT - 2 * MARGIN) * (value - (low + high) / 2)) / Math.max(high - low, leastSpan);
  const label = `By day, from ${format(values[0])} to ${format(values.at(-1))}`;
  return html`
    <svg class="sparkline" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label=${label}>
      <title>${label}</title>
      <polyline points=${points.map(([time, value]) => `${x(time)},${y(value)}`).join(" ")} />
      <circle cx=${x(last)} cy=${y(values.at(-1))} r="2.25" />
    </svg>
  `;
}
