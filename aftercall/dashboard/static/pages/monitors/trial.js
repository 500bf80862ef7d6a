/** Runs an unsaved check on one stored call. */
import { Transcript } from "../../call/transcript.js";
import { LoneVerdict, monitorLook } from "../../call/verdicts.js";
import { Button, Field, Input, Select } from "../../components/controls.js";
import { Card } from "../../components/page.js";
import { Failure, Loaded } from "../../components/states.js";
import { gql, mutate } from "../../lib/api.js";
import { agentName, moment } from "../../lib/format.js";
import { html, useState } from "../../lib/preact.js";
import { useAction, useQuery, useSettled } from "../../lib/query.js";

gql`fragment Recent on SessionConnection { nodes { id startedAt agent { id name } } }`;

const RECENT = gql`query RecentCalls($filter: SessionFilter) { sessions(filter: $filter, first: 20) { ...Recent } }`;
const AGENT_RECENT = gql`query AgentRecentCalls($agentId: ID!, $filter: SessionFilter) {
  agent(id: $agentId) { sessions(filter: $filter, first: 20) { ...Recent } }
}`;
const TURNS = gql`query TrialCall($id: ID!) { session(id: $id) { systemPrompt ...Turns } }`;
const TRY = gql`mutation TryMonitor($id: ID!, $check: CheckInput!) {
  monitorTry(sessionId: $id, input: $check) { verdict { ...Evidence value } userErrors { message } }
}`;
const WITH_TRANSCRIPT = { statuses: ["JUDGED", "PENDING", "NOTHING_TO_JUDGE"] };

export function Trial({ check, agentId }) {
  const [picked, setPicked] = useState("");
  const [typed, setTyped] = useState("");
  const [answer, setAnswer] = useState(null);
  const { run, busy, error } = useAction();
  const { data, error: unlisted } = useQuery(
    agentId ? AGENT_RECENT : RECENT,
    { agentId, filter: WITH_TRANSCRIPT },
    { live: false },
  );
  const recent = (data?.agent ?? data)?.sessions?.nodes ?? [];
  const chosen = recent.find((call) => call.id === picked)?.id ?? recent[0]?.id;
  const id = typed.trim() || chosen;
  const shownId = useSettled(typed.trim()) || chosen;
  const turns = useQuery(TURNS, { id: shownId }, { skip: !shownId });

  const question = JSON.stringify([id, check]);
  const verdict = answer?.question === question ? answer.verdict : null;
  const look = verdict && monitorLook(check, verdict.value);
  const attempt = () =>
    run(async () => setAnswer({ question, ...(await mutate(TRY, { id, check }, { quiet: true })) }));
  const options = recent.map((call) => [call.id, `${moment(call.startedAt)} · ${agentName(call.agent)}`]);

  return html`
    <${Card}
      title="Try on a call"
      about=${check.kind === "RULE" ? "Nothing is saved." : "It costs one model request. Nothing is saved."}
      actions=${html`
        <${Button} icon="play" busy=${busy} disabled=${!id} onClick=${attempt}>Try it<//>
      `}
    >
      <div class="columns">
        <${Field} label="A recent call">
          <${Select} value=${chosen} options=${options} disabled=${!!typed || !options.length} onChange=${setPicked} />
        <//>
        <${Field} label="Or any call's id"><${Input} value=${typed} onChange=${setTyped} /><//>
      </div>
      <${Failure} error=${error ?? unlisted} />
      ${
        verdict &&
        html`
          <${LoneVerdict} role="status" title="Result" look=${look} verdict=${verdict} />
        `
      }
      ${
        shownId &&
        shownId === id &&
        html`
          <${Loaded} query=${turns} missing="There is no call with this id.">
            ${({ session }) => html`
              <div class="call-view boxed" tabindex="0">
                <${Transcript} key=${verdict?.judgedAt} call=${session} cited=${verdict?.turns} tone=${look?.tone} />
              </div>
            `}
          <//>
        `
      }
    <//>
  `;
}
