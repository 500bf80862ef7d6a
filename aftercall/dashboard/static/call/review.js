/** A person's own answer, beside the judge's. */
import { Chip, LookChip } from "../components/chips.js";
import { ActionButton, Field, Input, TextArea } from "../components/controls.js";
import { Dialog, DialogButton } from "../components/dialog.js";
import { gql, mutate, refresh } from "../lib/api.js";
import { html, useEffect, useRef, useState } from "../lib/preact.js";
import { useDraft } from "../lib/query.js";

export const SUBMIT_REVIEW = gql`mutation SubmitReview($input: ReviewSubmitInput!) {
  reviewSubmit(input: $input) { review { ...Reviewed } userErrors { message } }
}`;
export const DELETE_REVIEW = gql`mutation DeleteReview($input: VerdictInput!) {
  reviewDelete(input: $input) { userErrors { message } }
}`;

function Correction({ finding: { name, value, scale, lookOf }, submit, onClose }) {
  const [draft, , field] = useDraft({ value: scale ? value : 1 - value, note: "" });
  return html`
    <${Dialog}
      title="Correct the verdict on ${name}"
      submit="Save correction"
      onSubmit=${() => submit(+draft.value, draft.note)}
      onClose=${onClose}
    >
      ${
        scale
          ? html`
              <${Field} label="The right score">
                <${Input} type="number" step="any" required min=${scale[0]} max=${scale[1]} ...${field("value")} />
              <//>
            `
          : html`
              <p class="chips">
                The right answer is${" "}
                <${LookChip} look=${lookOf(draft.value)} />
              </p>
            `
      }
      <${Field} label="Note" hint="Your answer shows beside the judge's and survives re-judging. It changes no rate.">
        <${TextArea} rows="2" maxlength="2000" placeholder="Optional" ...${field("note")} />
      <//>
    <//>
  `;
}

export function Review({ sessionId, finding }) {
  const { subject, value, lookOf, verdict } = finding;
  const [review, setReview] = useState(verdict.review);
  const isChanged = useRef(false);
  useEffect(() => setReview(verdict.review), [JSON.stringify(verdict.review)]);
  // A review changes no figure, so the page behind is read again only when the call is left.
  useEffect(() => () => isChanged.current && refresh(), []);

  async function change(mutation, answer) {
    const payload = await mutate(mutation, { input: { sessionId, ...subject, ...answer } }, { quiet: true });
    isChanged.current = true;
    setReview(payload.review);
  }
  const submit = (value, note) => change(SUBMIT_REVIEW, { value, note });
  if (!review) {
    return html`
      <div class="review chips">
        <small class="grow">Is this right?</small>
        <${ActionButton} kind="small" icon="check" action=${() => submit(value)}>Agree<//>
        <${DialogButton}
          kind="small"
          icon="edit"
          dialog=${(close) => html`
            <${Correction} finding=${finding} submit=${submit} onClose=${close} />
          `}
        >
          Disagree
        <//>
      </div>
    `;
  }
  return html`
    <div class="review chips">
      <strong>${review.agrees ? "A person agrees" : "A person corrected this"}</strong>
      ${
        !review.agrees &&
        html`
          <${LookChip} look=${lookOf(review.value)} />
        `
      }
      ${
        review.outdated &&
        html`
          <${Chip} tone="warn" title="The question was reworded, or the call grew, after the review.">Outdated<//>
        `
      }
      <span class="grow" />
      <${ActionButton}
        kind="small quiet"
        label="Remove the review"
        icon="cross"
        action=${() => change(DELETE_REVIEW)}
      />
      ${
        review.note &&
        html`
          <p dir="auto">${review.note}</p>
        `
      }
    </div>
  `;
}
