/** The words and units for endings, stages and costs. */
import { decimal, duration } from "./format.js";

export const ENDINGS = {
  CALLER_HUNG_UP: { text: "Caller hung up", tone: "accent" },
  AGENT_HUNG_UP: { text: "Agent hung up", tone: "arm-a" },
  TRANSFERRED: { text: "Transferred", tone: "arm-b" },
  NOT_REACHED: { text: "Not reached", tone: "good" },
  TIMED_OUT: { text: "Timed out", tone: "warn" },
  ERROR: { text: "Error", tone: "bad" },
  UNKNOWN: { text: "Unknown ending", tone: "muted" },
};

export const METRICS = {
  REPLY_LATENCY_MS: { text: "Reply latency", unit: "MILLISECONDS" },
  LONGEST_SILENCE_MS: { text: "Longest silence", unit: "MILLISECONDS" },
  INTERRUPTIONS: { text: "Interruptions", unit: "COUNT" },
  TOOL_FAILURES: { text: "Failed tools", unit: "COUNT" },
  DURATION_MS: { text: "Call length", unit: "MILLISECONDS" },
  COST_USD: { text: "Cost", unit: "USD" },
};

export const STAGES = {
  REPLY: "Whole reply",
  END_OF_TURN: "End of turn",
  TRANSCRIPTION: "Transcription",
  MODEL: "Model's first token",
  SPEECH: "Speech's first audio",
};

/** A chat may cost a hundredth of a cent, so small amounts keep three digits. */
export function cost(usd) {
  if (usd == null) return "–";
  const digits = usd && Math.abs(usd) < 1 ? { minimumSignificantDigits: 2, maximumSignificantDigits: 3 } : {};
  return usd.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

/** Replies differ by tens of milliseconds, which `duration` would round away. */
export const wait = (ms) => (ms >= 999.5 && ms < 9995 ? `${(ms / 1000).toFixed(2)} s` : duration(ms));

export const TYPED_IN = { MILLISECONDS: "ms", USD: "dollars" };

/** By a measure's `unit`. */
export const UNITS = { MILLISECONDS: wait, USD: cost, COUNT: decimal };
