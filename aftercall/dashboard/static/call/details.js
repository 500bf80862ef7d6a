import { Chip, Moment } from "../components/chips.js";
import { ConfirmButton } from "../components/dialog.js";
import { Facts } from "../components/page.js";
import { toast } from "../components/toast.js";
import { gql, mutate, refresh } from "../lib/api.js";
import { spellDimensions } from "../lib/dimensions.js";
import { count, duration, localMoment, moment } from "../lib/format.js";
import { may } from "../lib/me.js";
import { cost, ENDINGS } from "../lib/metrics.js";
import { html } from "../lib/preact.js";
import { href } from "../lib/router.js";

gql`fragment Details on Session {
  endedAt accountId framework closeReason endReason costUsd longestSilenceMs tags usage { inputTokens outputTokens }
  dimensions { key value }
  judging { attempts lastError usage { inputTokens outputTokens } }
}`;

const ERASE = gql`mutation Erase($id: ID!) { sessionErase(id: $id) { userErrors { message } } }`;

const tokens = ({ inputTokens, outputTokens }) =>
  inputTokens || outputTokens ? `${count(inputTokens)} in · ${count(outputTokens)} out` : null;

const Dimensions = ({ dimensions }) => html`
  <span class="chips">
    ${dimensions.map(
      ({ key, value }) => html`
        <${Chip} title=${value} href=${href(["calls"], { where: spellDimensions([{ key, values: [value] }]) })}>
          ${key}: ${value}
        <//>
      `,
    )}
  </span>
`;

export function Details({ call, onErased }) {
  async function erase() {
    await mutate(ERASE, { id: call.id }, { quiet: true });
    onErased();
    refresh();
    toast("The call is erased");
  }
  const facts = [
    [
      "Id",
      html`
        <code>${call.id}</code>
      `,
    ],
    [
      "Started",
      html`
        <${Moment} time=${call.startedAt} />
      `,
    ],
    ["Started, in your zone", localMoment(call.startedAt) !== moment(call.startedAt) && localMoment(call.startedAt)],
    [
      "Ended",
      html`
        <${Moment} time=${call.endedAt} />
      `,
    ],
    ["Ending", call.endReason !== "UNKNOWN" && ENDINGS[call.endReason].text],
    ["Why it closed", call.closeReason],
    ["Longest silence", call.longestSilenceMs != null && duration(call.longestSilenceMs)],
    ["Cost", call.costUsd != null && cost(call.costUsd)],
    [
      "Account",
      call.accountId &&
        html`
          <a href=${href(["calls"], { account: call.accountId })}>${call.accountId}</a>
        `,
    ],
    ["Framework", call.framework],
    [
      "Dimensions",
      call.dimensions.length > 0 &&
        html`
          <${Dimensions} dimensions=${call.dimensions} />
        `,
    ],
    ["Agent's tokens", tokens(call.usage)],
    ["Judge's tokens", tokens(call.judging.usage)],
    ["Judge's attempts", call.judging.attempts],
    ["Last error", call.judging.lastError],
    [
      "Tags",
      call.tags.length > 0 &&
        html`
          <span class="chips">
            ${call.tags.map(
              (tag) => html`
                <${Chip} title=${tag}>${tag}<//>
              `,
            )}
          </span>
        `,
    ],
  ];
  const erasing = html`
    <div class="well row">
      <p class="grow muted">Erasing removes this call from every list and count.</p>
      <${ConfirmButton}
        danger
        icon="trash"
        question="Erase this call?"
        submit="Erase for good"
        action=${erase}
        consequence="Its transcript, verdicts, spans, logs and recording are removed, and anything sent later under its id is dropped. This cannot be undone."
      >
        Erase call
      <//>
    </div>
  `;
  return html`
    <div class="stack">
      <${Facts} facts=${facts} />
      ${may("ADMINISTER") && erasing}
    </div>
  `;
}
