/** Forgetting a person: every call with one value of a dimension. */
import { Field, Input } from "../components/controls.js";
import { Dialog, DialogButton } from "../components/dialog.js";
import { Failure, Notice } from "../components/states.js";
import { toast } from "../components/toast.js";
import { gql, mutate } from "../lib/api.js";
import { readDimensions } from "../lib/dimensions.js";
import { plural } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useDraft, useQuery, useSettled } from "../lib/query.js";
import { currentParams } from "../lib/router.js";
import { KeyField } from "./picker.js";

const PREVIEW = gql`query ErasePreview($key: String!, $value: String!) {
  dimensionErasePreview(key: $key, value: $value)
}`;
const ERASE = gql`mutation EraseByValue($key: String!, $value: String!, $expectedCalls: Int!) {
  dimensionErase(key: $key, value: $value, expectedCalls: $expectedCalls) { erasedCalls userErrors { message } }
}`;

function EraseDialog({ onClose }) {
  const filters = readDimensions(currentParams().where) ?? [];
  // A part of a longer filter would match more calls than the list shows.
  const shown = filters.length === 1 && filters[0].values.length === 1 ? filters[0] : null;
  const [draft, , field] = useDraft({ key: shown?.key ?? "", value: shown?.values[0] ?? "" });
  const isReady = useSettled(draft) === draft && !!draft.key.trim() && !!draft.value.trim();
  // It is not live, so the count that is confirmed is the one that was read.
  const { data, error, stale, retry } = useQuery(PREVIEW, draft, { skip: !isReady, live: false });
  const calls = isReady && !stale ? data?.dimensionErasePreview : undefined;
  async function erase() {
    const erasing = mutate(ERASE, { ...draft, expectedCalls: calls });
    erasing.catch(retry);
    toast(`Erased ${plural((await erasing).erasedCalls, "call")}`);
  }
  const found = calls
    ? `${plural(calls, "call has", "calls have")} this value, counting every agent and all time. Erasing cannot be undone.`
    : "No call has this value. It must match exactly, in the same letter case.";
  return html`
    <${Dialog}
      danger
      title="Erase by a dimension's value"
      submit=${calls ? `Erase ${plural(calls, "call")} for good` : "Erase"}
      disabled=${!calls}
      onSubmit=${erase}
      onClose=${onClose}
    >
      <p>When a person asks to be forgotten, this removes their calls with every transcript, verdict and recording.</p>
      <${KeyField} placeholder="customer_id" ...${field("key")} />
      <${Field} label="Value"><${Input} required maxlength="2000" ...${field("value")} /><//>
      <${Failure} error=${error} />
      ${
        calls !== undefined &&
        html`
          <${Notice} tone=${calls ? "warn" : "info"}>${found}<//>
        `
      }
    <//>
  `;
}

export const EraseByValue = () => html`
  <${DialogButton}
    needs="ADMINISTER"
    icon="trash"
    dialog=${(close) => html`
      <${EraseDialog} onClose=${close} />
    `}
  >
    Erase by value
  <//>
`;
