/** The time range in the address. Days are UTC, as the API counts them. */
import { useMemo } from "./preact.js";
import { useParams } from "./router.js";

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

const iso = (ms) => (Number.isNaN(ms) ? undefined : new Date(ms).toISOString());
const midnight = (text) => (/^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN);

function bounds(name, from, to) {
  if (name === "all") return {};
  if (name === "custom") return { startedFrom: iso(midnight(from)), startedBefore: iso(midnight(to) + DAY_MS) };
  if (name === "24h") return { startedFrom: iso(Date.now() - DAY_MS) };
  return { startedFrom: iso((Math.floor(Date.now() / DAY_MS) + 1 - parseInt(name)) * DAY_MS) };
}

/** `filter` is a `SessionFilter`. */
export function useRange() {
  const { range, from, to } = useParams();
  const name = RANGES.some(([known]) => known === range) ? range : DEFAULT_RANGE;
  return useMemo(() => ({ name, from, to, filter: bounds(name, from, to) }), [name, from, to]);
}

/** The range, and the prompt version if one is chosen. */
export function useScope() {
  const { version } = useParams();
  return { ...useRange().filter, promptVersionIds: version ? [version] : undefined };
}
