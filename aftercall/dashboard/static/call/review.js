/** A person's own answer, beside the judge's. */
import { Chip, LookChip } from "../components/chips.js";
import { isStale } from "../components/conflict.js";
import { ActionButton, Button, Field, Input, TextArea } from "../components/controls.js";
import { Dialog } from "../components/dialog.js";
import { Notice } from "../components/states.js";
import { gql, mutate, refresh } from "../lib/api.js";
import { may } from "../lib/me.js";
import { html, useEffect, useRef, useState } from "../lib/preact.js";
import { useDraft } from "../lib/query.js";

gql`fragment ReviewChange on ReviewPayload { review { ...Reviewed } version userErrors { ...Mistake } }`;

export const SUBMIT_REVIEW = gql`mutation SubmitReview($input: ReviewSubmitInput!, $version: String) {
  reviewSubmit(input: $input, version: $version) { ...ReviewChange }
}`;
const DELETE_REVIEW = gql`mutation DeleteReview($input: VerdictInput!, $version: String) {
  reviewDelete(input: $input, version: $version) { ...ReviewChange }
}`;

/** The dialog for disagreeing. It has a `review` only if someone else made one while it was open. */
function Correction({ finding: { name, value, scale, lookOf }, review, submit, onClose }) {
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
      ${
        review &&
        html`
          <${Notice} tone="warn">
            Someone else has answered “${lookOf(review.value).text}”${review.note ? `: ${review.note}` : "."} Saving now
            replaces their review.
          <//>
        `
      }
    <//>
  `;
}

export function Review({ sessionId, finding }) {
  const { subject, verdict } = finding;
  const stored = { review: verdict.review, version: verdict.reviewVersion };
  const [{ review, version }, setLatest] = useState(stored);
  const [isCorrecting, setCorrecting] = useState(false);
  const isChanged = useRef(false);
  useEffect(() => setLatest(stored), [JSON.stringify(stored)]);
  // A review changes no figure, so the page behind is read again only when the call is left.
  useEffect(() => () => isChanged.current && refresh(), []);

  async function change(mutation, answer) {
    try {
      setLatest(await mutate(mutation, { input: { sessionId, ...subject, ...answer }, version }, { quiet: true }));
      isChanged.current = true;
    } catch (error) {
      if (isStale(error)) refresh();
      throw error;
    }
  }
  if (!review && !may("EDIT")) return null;
  const submit = (value, note) => change(SUBMIT_REVIEW, { value, note, picked: true });
  return html`
    ${
      review
        ? html`
            <${Given} review=${review} lookOf=${finding.lookOf} onRemove=${() => change(DELETE_REVIEW)} />
          `
        : html`
            <div class="review chips">
              <small class="grow">Is this right?</small>
              <${ActionButton} kind="small" icon="check" action=${() => submit(finding.value)}>Agree<//>
              <${Button} kind="small" icon="edit" onClick=${() => setCorrecting(true)}>Disagree<//>
            </div>
          `
    }
    ${
      isCorrecting &&
      html`
        <${Correction} finding=${finding} review=${review} submit=${submit} onClose=${() => setCorrecting(false)} />
      `
    }
  `;
}

function Given({ review, lookOf, onRemove }) {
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
      <${ActionButton} kind="small quiet" label="Remove the review" icon="cross" action=${onRemove} />
      ${
        review.note &&
        html`
          <p dir="auto">${review.note}</p>
        `
      }
    </div>
  `;
}
