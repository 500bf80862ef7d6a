/** An alert's rule and state, in words. */
import { LookChip } from "../../components/chips.js";
import { gql } from "../../lib/api.js";
import { describeDimensions } from "../../lib/dimensions.js";
import { percent, plural, score } from "../../lib/format.js";
import { UNITS as FORMATS } from "../../lib/metrics.js";
import { html } from "../../lib/preact.js";

gql`fragment AlertSetup on Alert {
  id name kind agentId goalName percentile below above windowMinutes minCalls webhookHost enabled version
  monitor { id name kind } measure { key name isRate unit } dimensions { key values }
}`;
gql`fragment AlertState on Alert { ...AlertSetup firing idleReason reading { value calls breached } }`;

export const UNITS = [
  [1440, "day"],
  [60, "hour"],
  [1, "minute"],
];

/** In the largest unit that divides it: [amount, the unit's minutes, its name]. */
export function inUnits(minutes) {
  const [size, name] = UNITS.find(([size]) => minutes % size === 0);
  return [minutes / size, size, name];
}

const isScored = (monitor) => monitor?.kind === "SCORE";
export const watchesMean = ({ monitor, measure }) => isScored(monitor) || measure?.isRate === false;
const figure = (alert, value) => (FORMATS[alert.measure?.unit] ?? (watchesMean(alert) ? score : percent))(value);

const counted = ({ measure }) => (measure ? "call" : "judged call");

function watched({ kind, goalName, monitor, measure, percentile }) {
  if (percentile) return `the p${percentile} of ${measure.name}`;
  if (measure) return `the ${measure.isRate ? "rate" : "mean"} of ${measure.name}`;
  if (kind === "GOAL") return `the completion rate of ${goalName ?? "all goals"}`;
  return `the ${isScored(monitor) ? "mean score" : "affected rate"} of ${monitor?.name ?? "a missing monitor"}`;
}

export function describe(alert) {
  const { kind, agentId, below, above, minCalls } = alert;
  const [amount, , unit] = inUnits(alert.windowMinutes);
  const window = plural(amount, unit);
  if (kind === "STALLED")
    return `Fires when at least ${plural(minCalls, "call has", "calls have")} waited over ${window} to be judged`;
  const limit = below == null ? `over ${figure(alert, above)}` : `under ${figure(alert, below)}`;
  const among = alert.dimensions?.length > 0 && `in calls with ${describeDimensions(alert.dimensions)}`;
  const subject = [watched(alert), agentId && `for ${agentId}`, among].filter(Boolean).join(" ");
  const period = amount === 1 ? unit : window;
  return `Fires when ${subject} is ${limit} in the last ${period}, with at least ${plural(minCalls, counted(alert))}`;
}

export function reading(alert) {
  const { value, calls } = alert.reading;
  return alert.kind === "STALLED"
    ? [plural(calls, "call"), "waiting too long"]
    : [figure(alert, value), `in ${plural(calls, counted(alert))}`];
}

function stateLook({ enabled, firing, idleReason, reading: { breached } }) {
  if (!enabled) return { text: "Off", icon: "pause" };
  if (firing) return { text: "Firing", icon: "alerts", tone: "bad" };
  if (idleReason) return { text: "Not watching", icon: "pause", tone: "warn", title: idleReason };
  if (breached) return { text: "About to fire", icon: "clock", tone: "warn" };
  return breached == null ? { text: "Too few calls", icon: "minus" } : { text: "Quiet", icon: "check", tone: "good" };
}

export const AlertState = ({ alert }) => html`
  <${LookChip} look=${stateLook(alert)} />
`;
