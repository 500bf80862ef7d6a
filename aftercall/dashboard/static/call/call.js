/** A call's verdicts, beside its transcript, spans and details. */
import { Chip, Moment, StatusChip } from "../components/chips.js";
import { ActionButton, Tabs } from "../components/controls.js";
import { Notice } from "../components/states.js";
import { gql, mutate } from "../lib/api.js";
import { agentName, duration } from "../lib/format.js";
import { html, useEffect, useLayoutEffect, useRef } from "../lib/preact.js";
import { here, href, setParams, useParams } from "../lib/router.js";
import { Details } from "./details.js";
import { Recording } from "./recording.js";
import { Transcript } from "./transcript.js";
import { findings, Verdicts } from "./verdicts.js";
import { Waterfall } from "./waterfall.js";

gql`fragment CallFacts on Session {
  id status startedAt durationMs simulated provisional recordingUrl recordingLink masked endReason agent { id name }
}`;
gql`fragment WholeCall on Session {
  ...CallFacts failure spanCount systemPrompt promptVersion { label } ...Turns ...Verdicts ...Details
}`;

const RETRY = gql`mutation RetryCall($id: ID!) { sessionRetry(id: $id) { ...Started } }`;

export const CallFacts = ({ call: { agent, promptVersion, ...call } }) => html`
  <div class="row call-facts">
    ${
      agent &&
      html`
        <a href=${href(["agents", agent.id])}>${agentName(agent)}</a>
      `
    }
    <span><${Moment} time=${call.startedAt} /></span>
    <span>${duration(call.durationMs)}</span>
    ${
      promptVersion &&
      html`
        <span>Version ${promptVersion.label}</span>
      `
    }
    <${StatusChip} status=${call.status} />
    ${
      call.endReason === "NOT_REACHED" &&
      html`
        <${Chip} title="No answer, busy or voicemail. It is counted, and not judged.">Not reached<//>
      `
    }
    ${
      call.simulated &&
      html`
        <${Chip} title="It is in no rate and no experiment.">Test call<//>
      `
    }
    ${
      call.provisional &&
      html`
        <${Chip} title="A model trace that names no call.">Provisional<//>
      `
    }
    ${
      call.masked &&
      html`
        <${Chip} tone="info" title="Personal details were replaced before the call was stored.">Masked<//>
      `
    }
    ${
      call.recordingUrl &&
      html`
        <span class="recording"><${Recording} path=${call.recordingUrl} /></span>
      `
    }
    ${
      call.recordingLink &&
      html`
        <a class="button" href=${call.recordingLink} target="_blank" rel="noopener noreferrer">Open recording</a>
      `
    }
  </div>
`;

function Trouble({ call: { id, status, failure, judging } }) {
  const retry = html`
    <${ActionButton} icon="retry" action=${() => mutate(RETRY, { id })}>Retry<//>
  `;
  // Any other failure is in what was sent, which a retry cannot change.
  const isJudgesFault = failure === judging.lastError;
  if (status === "FAILED")
    return html`
      <${Notice} tone="warn" action=${isJudgesFault && retry}>${failure}<//>
    `;
  if (status === "PENDING" && judging.lastError)
    return html`
      <${Notice}>The judge will try again. ${judging.lastError}<//>
    `;
}

export function Call({ call, onErased }) {
  const { cite, view: wanted } = useParams();
  const view = ["spans", "details"].includes(wanted) ? wanted : "transcript";
  const all = findings(call);
  const chosen = all.find(({ id }) => id === cite) ?? all.find(({ look }) => look.tone === "bad");
  // The chosen verdict may be far down the list, and on a phone a tab that the link names is below them all.
  const panes = useRef(null);
  useLayoutEffect(() => {
    panes.current.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }, [chosen?.id]);
  useEffect(() => {
    if (wanted) panes.current.querySelector(".call-main").scrollIntoView({ block: "nearest" });
  }, []);
  const tabs = [
    { id: "transcript", text: "Transcript", count: call.transcript.length },
    { id: "spans", text: "Spans", count: call.spanCount },
    { id: "details", text: "Details" },
  ].map((tab) => ({ ...tab, href: here({ view: tab.id }) }));
  const views = {
    transcript: html`
      <${Transcript} call=${call} cited=${chosen?.verdict?.turns} tone=${chosen?.look.tone} />
    `,
    spans: html`
      <${Waterfall} id=${call.id} spanCount=${call.spanCount} />
    `,
    details: html`
      <${Details} call=${call} onErased=${onErased} />
    `,
  };
  return html`
    <${CallFacts} call=${call} />
    <div class="call" ref=${panes}>
      <div class="call-side stack">
        <${Trouble} call=${call} />
        <${Verdicts}
          call=${call}
          findings=${all}
          chosen=${chosen}
          onChoose=${(cite) => setParams({ cite, view: null })}
        />
      </div>
      <div class="call-main">
        <${Tabs} replace label="Call" tabs=${tabs} current=${view} />
        <div class="call-view" key=${view} tabindex="0">${views[view]}</div>
      </div>
    </div>
  `;
}
