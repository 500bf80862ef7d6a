/** Numbers and times as people read them. What is unknown shows as a dash, never as zero. */
const LOCALE = "en";
const known =
  (format) =>
  (value, ...more) =>
    value == null ? "–" : format(value, ...more);
const digits = (most, least = 0) => ({ maximumFractionDigits: most, minimumFractionDigits: least });

export const count = known((value) => value.toLocaleString(LOCALE, digits(0)));
export const decimal = known((value) => value.toLocaleString(LOCALE, digits(2)));
export const fixed = known((value, places) => value.toLocaleString(LOCALE, digits(places, places)));
export const score = (value) => fixed(value, 2);
export const compact = known((value) => value.toLocaleString(LOCALE, { notation: "compact", ...digits(1) }));
export const plural = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;
export const ratio = (part, whole) => (whole ? part / whole : null);
export const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

/** Rounding never turns "almost all" into all, or "a few" into none. */
export const percent = known((rate) => {
  if (rate > 0 && rate < 0.001) return "<0.1%";
  if (rate > 0.999 && rate < 1) return ">99.9%";
  return rate.toLocaleString(LOCALE, { style: "percent", ...(Number.isInteger(rate) ? digits(0) : digits(1, 1)) });
});

export const signed = known((value, places) =>
  value.toLocaleString(LOCALE, { signDisplay: "exceptZero", ...digits(places, places) }).replace("-", "−"),
);

export const dollars = known((cost) =>
  cost > 0 && cost < 0.01 ? "under $0.01" : cost.toLocaleString(LOCALE, { style: "currency", currency: "USD" }),
);

export const duration = known((ms) => {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, "0")}s`;
  return `${count(Math.floor(seconds / 3600))}h ${String(Math.floor(seconds / 60) % 60).padStart(2, "0")}m`;
});

export const day = known((time) =>
  new Date(time).toLocaleDateString(LOCALE, { month: "short", day: "numeric", timeZone: "UTC" }),
);

function dateAndTime(time, timeZone) {
  const date = new Date(time);
  const year = Math.abs(Date.now() - date) > 300 * 86_400_000 ? "numeric" : undefined;
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZone, timeZoneName: "short" };
  return date.toLocaleString(LOCALE, { year, month: "short", day: "numeric", ...clock });
}

/** In UTC, and says so, since ranges and charts are in UTC days. */
export const moment = known((time) => dateAndTime(time, "UTC"));
export const localMoment = known((time) => dateAndTime(time));

export const ago = known((time) => {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < -1 || minutes >= 30 * 1440) return moment(time);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : `${plural(Math.floor(minutes / 1440), "day")} ago`;
});

/** The dates of a `SessionFilter`. */
export function period({ startedFrom, startedBefore }) {
  const ends = [startedFrom && `from ${moment(startedFrom)}`, startedBefore && `before ${moment(startedBefore)}`];
  return ends.filter(Boolean).join(" and ") || "of all time";
}

/** What a goal or a monitor asks, with its condition. */
export const withCondition = (asked, when) => (when ? `${asked} · Only when: ${when}` : asked);

export const agentName = (agent) => agent?.name || agent?.id || "–";
export const isScripted = (model) => /^scripted/i.test(model ?? "");
