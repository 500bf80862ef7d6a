import { Chip, Moment } from "../components/chips.js";
import { Facts } from "../components/page.js";
import { gql } from "../lib/api.js";
import { count } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { href } from "../lib/router.js";

gql`fragment Details on Session {
  endedAt accountId framework closeReason tags usage { inputTokens outputTokens }
  judging { attempts lastError usage { inputTokens outputTokens } }
}`;

const tokens = ({ inputTokens, outputTokens }) =>
  (inputTokens || outputTokens) ? `${count(inputTokens)} in · ${count(outputTokens)} out` : null;

export function Details({ call }) {
  const facts = [
    ["Id", html`<code>${call.id}</code>`],
    ["Started", html`<${Moment} time=${call.startedAt} />`],
    ["Ended", html`<${Moment} time=${call.endedAt} />`],
    ["Why it closed", call.closeReason],
    ["Account", call.accountId && html`<a href=${href(["calls"], { account: call.accountId })}>${call.accountId}</a>`],
    ["Framework", call.framework],
    ["Agent's tokens", tokens(call.usage)],
    ["Judge's tokens", tokens(call.judging.usage)],
    ["Judge's attempts", call.judging.attempts],
    ["Last error", call.judging.lastError],
    ["Tags", call.tags.length > 0 && html`<span class="chips">${call.tags.map((tag) => html`<${Chip} title=${tag}>${tag}<//>`)}</span>`],
  ];
  return html`<div class="stack"><${Facts} facts=${facts} /></div>`;
}
