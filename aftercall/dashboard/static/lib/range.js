/** The time range in the address. Days are UTC, as the API counts them and as every time is shown. */
import { clock } from "./clock.js";

const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;
export const DEFAULT_RANGE = "14d";
export const RANGES = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["14d", "Last 14 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["all", "All time"],
  ["custom", "Choose days…"],
];
/** A filter whose start follows the clock has its range's name under this key, which is never sent. */
export const MOVING_RANGE = Symbol("moving range");

const iso = (ms) => new Date(ms).toISOString();

/** Whether it is a day of the calendar that the store can hold, written as a date input gives it. */
export const isDay = (text) =>
  /^(19[7-9]|2[01]\d)\d-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;

/** The dates of a `SessionFilter`. */
export function bounds({ range = DEFAULT_RANGE, from, to }) {
  if (range === "all") return {};
  if (range === "custom")
    return { startedFrom: from && iso(Date.parse(from)), startedBefore: to && iso(Date.parse(to) + DAY_MS) };
  const floored = (step) => Math.floor(clock.get() / step) * step;
  const start = range === "24h" ? floored(MINUTE_MS) - DAY_MS : floored(DAY_MS) - (parseInt(range) - 1) * DAY_MS;
  return { startedFrom: iso(start), [MOVING_RANGE]: range };
}
