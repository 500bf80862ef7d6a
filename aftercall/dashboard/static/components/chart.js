/** Values by UTC day, as lines or bars. */
import { compact, day, percent } from "../lib/format.js";
import { classes, html, useEffect, useRef, useState } from "../lib/preact.js";
import { DAY_MS } from "../lib/range.js";
import { navigate } from "../lib/router.js";
import { theme } from "../lib/theme.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";

const HEIGHT = 190;
const NOTHING = "Nothing to draw for this range.";
const DAY_STEPS = [1, 2, 3, 7, 14, 30, 91, 365, 3650];
const COUNT_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/** A rate's axis ends at the first of these that holds its values. */
const rateScale = (_plot, _least, most) => [0, [0.04, 0.1, 0.2, 0.4, 0.6].find((top) => most <= top) ?? 1];
const countScale = (_plot, _least, most) => [0, Math.max(1, most * 1.1)];
const amountScale = (_plot, _least, most) => [0, most * 1.1 || 1];

function options({ series, bars, scale, format, tick }, numbers, element, onPoint) {
  const colour = (name) => getComputedStyle(element).getPropertyValue(`--${name}`);
  const axis = { stroke: colour("muted"), font: "11px Inter, system-ui, sans-serif", ticks: { show: false } };
  const label = tick ?? (format === percent ? (rate) => `${+(100 * rate).toFixed(1)}%` : compact);
  const drawn = ({ tone = "accent" }) =>
    bars
      ? {
          fill: `${colour(tone)}b0`,
          width: 0,
          paths: uPlot.paths.bars({ size: [0.66, 36], radius: 0.12 }),
          points: { show: false },
        }
      : {
          stroke: colour(tone),
          fill: series.length === 1 ? `${colour(tone)}14` : undefined,
          width: 2,
          spanGaps: true,
          points: { size: 5, fill: colour(tone) },
        };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: !bars && undefined, size: 8 } },
    scales: {
      x: { time: false, range: [numbers[0] - 0.5, numbers.at(-1) + 0.5] },
      y: { range: scale ?? (tick ? amountScale : bars ? countScale : rateScale) },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 64,
        grid: { show: false },
        incrs: DAY_STEPS,
        values: (_, ticks) => ticks.map((tick) => day(tick * DAY_MS)),
      },
      {
        ...axis,
        size: tick ? 56 : 44,
        space: 30,
        grid: { stroke: colour("line"), width: 1 },
        ...(bars && !tick && { incrs: COUNT_STEPS }),
        values: (_, ticks) => ticks.map((value) => label(value)),
      },
    ],
    series: [{}, ...series.map(drawn)],
    hooks: {
      setCursor: [({ cursor }) => onPoint(cursor.idx == null ? null : { index: cursor.idx, left: cursor.left })],
    },
  };
}

/**
 * Each of `series` is { label, tone, days, valueOf(day), note(day) }. `scale` is the [low, high] of a score. An amount,
 * such as a time or a cost, has a `tick`, which labels its axis. With `link(day)`, a click on a day follows it.
 */
export function DayChart({ label, series, bars, scale, tick, format = percent, link, blank = NOTHING }) {
  const element = useRef(null);
  const [point, setPoint] = useState(null);
  const byDay = series.map(({ days }) => new Map(days.map((entry) => [Date.parse(entry.day) / DAY_MS, entry])));
  const numbers = [...new Set(byDay.flatMap((days) => [...days.keys()]))].sort((a, b) => a - b);
  const values = series.map(({ valueOf }, at) =>
    numbers.map((number) => (byDay[at].has(number) ? valueOf(byDay[at].get(number)) : null)),
  );
  const isEmpty = values.flat().every((value) => value == null);

  useEffect(() => {
    if (isEmpty) return;
    const host = element.current;
    const plot = new uPlot(
      options({ series, bars, scale, format, tick }, numbers, host, setPoint),
      [numbers, ...values],
      host,
    );
    const observer = new ResizeObserver(() => plot.setSize({ width: host.clientWidth, height: HEIGHT }));
    observer.observe(host);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify([numbers, values, scale]), theme.use()]);

  if (isEmpty)
    return html`
      <p class="chart blank">${blank}</p>
    `;
  const number = point && numbers[point.index];
  const follow = () => number != null && navigate(link(byDay[0].get(number).day));
  const key = ({ tone = "accent" }) => html`
    <i class="key ${tone}" />
  `;
  return html`
    <figure class=${classes("chart", link && "linked")} onClick=${link && follow}>
      <div ref=${element} role="img" aria-label=${label} />
      ${
        number != null &&
        html`
          <div class="tooltip" style=${{ "--left": `${point.left}px` }}>
            <strong>
              ${day(number * DAY_MS)}${" "}
              <span class="muted">UTC</span>
            </strong>
            ${series.map(
              (line, at) => html`
                <div>
                  ${key(line)}
                  <span class="grow">${line.label}</span>
                  <strong>${format(values[at][point.index])}</strong>
                  ${
                    byDay[at].has(number) &&
                    line.note &&
                    html`
                      <small>${line.note(byDay[at].get(number))}</small>
                    `
                  }
                </div>
              `,
            )}
          </div>
        `
      }
      ${
        series.length > 1 &&
        html`
          <figcaption>
            ${series.map(
              (line) => html`
                <span>${key(line)}${line.label}</span>
              `,
            )}
          </figcaption>
        `
      }
    </figure>
  `;
}
