/** What a monitor asks, and how its results read. */
import { Chip } from "../../components/chips.js";
import { gql } from "../../lib/api.js";
import { decimal, percent, plural, score, withCondition } from "../../lib/format.js";
import { html } from "../../lib/preact.js";

gql`fragment Asks on Check {
  revision kind instructions when scaleMin scaleMax rule { kind phrases speaker toolName limit }
}`;
gql`fragment MonitorSetup on Monitor { id name agentIds enabled archived version ...Asks }`;
gql`fragment Counts on MonitorCounts { sessionCount judgedCount affectedCount judgedRate affectedRate meanScore }`;

export const MONITOR_SETUP = gql`query MonitorById($id: ID!) { monitor(id: $id) { ...MonitorSetup } }`;

export const KINDS = { FLAG: "Flag", SCORE: "Score", RULE: "Rule", GOAL: "Goal", OUTCOME: "Outcome", METRIC: "Metric" };

export const SPEAKERS = { USER: "The caller", ASSISTANT: "The agent" };
const RULES = {
  PHRASE_SAID: ({ speaker, phrases }) =>
    `${SPEAKERS[speaker] ?? "Someone"} says ${phrases.map((phrase) => `“${phrase}”`).join(" or ")}`,
  TOOL_FAILED: ({ toolName }) => (toolName ? `The tool ${toolName} fails` : "A tool fails"),
  TOOL_NOT_CALLED: ({ toolName }) => (toolName ? `The tool ${toolName} is never called` : "No tool is called"),
  DURATION_OVER: ({ limit }) => `The call lasts over ${decimal(limit)} s`,
  INTERRUPTIONS_OVER: ({ limit }) => `The count of interruptions is over ${decimal(limit)}`,
  LATENCY_OVER: ({ limit }) => `A reply takes over ${decimal(limit)} s`,
};

export const describe = (check) => (check.rule ? RULES[check.rule.kind](check.rule) : withCondition(check.instructions, check.when));

/** An agent that is among the `known` ones goes by its name. */
export function monitorAgents({ agentIds }, known = []) {
  if (!agentIds) return "All";
  if (agentIds.length !== 1) return plural(agentIds.length, "agent");
  return known.find(({ id }) => id === agentIds[0])?.name || agentIds[0];
}

/** How to read a monitor's counts: a mean on its scale, or a rate. */
export function measure({ kind, scaleMin, scaleMax }) {
  if (kind !== "SCORE")
    return { label: "Affected rate", valueOf: (counts) => counts.judgedRate, format: percent, leastSpan: 0.2 };
  const leastSpan = 0.3 * (scaleMax - scaleMin);
  return {
    label: "Mean score",
    valueOf: (counts) => counts.meanScore,
    format: score,
    scale: [scaleMin, scaleMax],
    leastSpan,
  };
}

export const MonitorState = ({ monitor }) =>
  !monitor.enabled &&
  html`
    <${Chip} tone="warn" icon="pause">${monitor.archived ? "Archived" : "Disabled"}<//>
  `;
