import { Chip } from "../components/chips.js";
import { Icon } from "../components/icon.js";
import { Empty, Notice } from "../components/states.js";
import { gql } from "../lib/api.js";
import { count, duration } from "../lib/format.js";
import { STAGES } from "../lib/metrics.js";
import { classes, html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { TurnTime } from "./recording.js";

gql`fragment Turns on Session {
  status contentHint recordingUrl recordingStartMs latencies { stage ms turn }
  transcript { number role text toolName toolArguments toolFailed interrupted latencyMs startMs }
}`;

const SPEAKERS = { USER: "Caller", ASSISTANT: "Agent", TOOL: "Tool" };
const FIRST_CHARACTERS = 2000;

/** Waits a frame, since the transcript may only now be coming on show. A recording that is open moves there too. */
export function showTurn(number) {
  requestAnimationFrame(() => {
    const turn = [...document.querySelectorAll(`[data-turn="${number}"]`)].at(-1);
    turn?.scrollIntoView({ block: "center" });
    if (document.querySelector("audio")) turn?.querySelector("button.turn-time")?.click();
  });
}

/** A tool's result can run to megabytes. */
export function LongText({ text }) {
  const [whole, setWhole] = useState(false);
  if (whole || text.length <= FIRST_CHARACTERS) return text;
  return html`
    ${text.slice(0, FIRST_CHARACTERS)}…${" "}
    <button type="button" class="link" onClick=${() => setWhole(true)}>
      Show all ${count(text.length)} characters
    </button>
  `;
}

const ToolCall = ({ turn }) => html`
  <dl class="tool">
    <dt>Input</dt>
    <dd><${LongText} text=${turn.toolArguments ?? "–"} /></dd>
    <dt>Result</dt>
    <dd><${LongText} text=${turn.text || "–"} /></dd>
  </dl>
`;

function Turn({ call, turn, stages = [], isCited }) {
  const parts = stages.map(({ stage, ms }) => `${STAGES[stage]}: ${duration(ms)}`);
  const isTool = turn.role === "TOOL";
  return html`
    <li class=${classes("turn", turn.role.toLowerCase(), isCited && "cited")} data-turn=${turn.number}>
      <span class="turn-number">${turn.number}</span>
      <div>
        <div class="chips">
          ${
            isTool
              ? html`
                  <${Icon} name="tool" />
                  <code>${turn.toolName}</code>
                `
              : html`
                  <strong>${SPEAKERS[turn.role]}</strong>
                `
          }
          <${TurnTime} call=${call} turn=${turn} />
          ${
            turn.latencyMs != null &&
            html`
              <small title=${["How long the caller waited", ...parts].join("\n")}>after ${duration(turn.latencyMs)}</small>
            `
          }
          ${
            turn.toolFailed &&
            html`
              <${Chip} tone="bad" icon="warning">Failed<//>
            `
          }
          ${
            turn.interrupted &&
            html`
              <${Chip} tone="warn">Interrupted<//>
            `
          }
          ${
            isCited &&
            html`
              <small class="cited-mark">Cited</small>
            `
          }
        </div>
        ${
          isTool
            ? html`
                <${ToolCall} turn=${turn} />
              `
            : html`
                <p dir="auto"><${LongText} text=${turn.text} /></p>
              `
        }
      </div>
    </li>
  `;
}

export function Transcript({ call, cited = [], tone }) {
  const list = useRef(null);
  // Only the transcript's own pane scrolls. On a phone it has none, and the verdicts above it stay in view.
  useLayoutEffect(() => {
    const turn = list.current?.querySelector(".cited");
    turn?.closest(".call-view")?.scrollTo({ top: turn.offsetTop - 160, behavior: "instant" });
  }, [cited.join()]);
  if (!call.transcript.length) {
    const open = call.status === "OPEN";
    return html`
      <${Empty} icon="calls" title=${open ? "This call is in progress" : "No transcript"}>
        ${open ? "Its transcript appears when it ends." : (call.contentHint ?? "The client sent no messages.")}
      <//>
    `;
  }
  const stages = new Map();
  for (const latency of call.latencies) {
    if (latency.turn) stages.set(latency.turn, [...(stages.get(latency.turn) ?? []), latency]);
  }
  return html`
    ${
      call.status === "NO_TRANSCRIPT" &&
      html`
        <${Notice} tone="warn">
          <strong>This transcript is incomplete, so the call is not judged.</strong>
          ${" "}${call.contentHint}
        <//>
      `
    }
    ${
      call.systemPrompt &&
      html`
        <details class="prompt">
          <summary>
            System prompt${" "}
            <small>The judge does not see it</small>
          </summary>
          <pre><${LongText} text=${call.systemPrompt} /></pre>
        </details>
      `
    }
    <ol class=${classes("transcript", tone)} aria-label="Transcript" ref=${list}>
      ${call.transcript.map(
        (turn) => html`
          <${Turn}
            key=${turn.number}
            call=${call}
            turn=${turn}
            stages=${stages.get(turn.number)}
            isCited=${cited.includes(turn.number)}
          />
        `,
      )}
    </ol>
  `;
}
