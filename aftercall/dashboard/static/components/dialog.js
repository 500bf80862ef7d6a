import { mutate } from "../lib/api.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { useAction } from "../lib/query.js";
import { href, navigate } from "../lib/router.js";
import { Button } from "./controls.js";
import { Failure, Notice } from "./states.js";
import { toast } from "./toast.js";

/** Open for as long as it is drawn. Escape asks to close it, as does a click outside unless it `holdsInput`. */
export function Modal({ label, kind, holdsInput, onClose, children }) {
  const element = useRef(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog.showModal();
    // Closing it, and not only removing it, gives the focus back.
    return () => dialog.close();
  }, []);
  const own = (event) => event.target === element.current;
  return html`
    <dialog
      ref=${element}
      class=${kind}
      aria-label=${label}
      onCancel=${(event) => own(event) && onClose()}
      onMouseDown=${(event) => own(event) && !holdsInput && onClose()}
    >
      ${children}
    </dialog>
  `;
}

/** While there is typed text, Escape asks about it instead of closing. Gives whether it is asking, and a setter. */
function useEscapeGuard(hasTyped) {
  const [isAsking, setAsking] = useState(false);
  useLayoutEffect(() => {
    if (!hasTyped) return;
    // The dialog's own cancel event cannot be refused twice in a row.
    function onKey(event) {
      if (event.key !== "Escape") return;
      event.preventDefault();
      setAsking(true);
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [hasTyped]);
  return [isAsking, setAsking];
}

const Discard = ({ onKeep, onDiscard }) => html`
  <div role="alert">
    <${Notice}
      tone="warn"
      action=${html`
        <div class="row">
          <${Button} onClick=${onKeep}>Keep editing<//>
          <${Button} kind="danger" onClick=${onDiscard}>Discard<//>
        </div>
      `}
    >
      Discard what you typed?
    <//>
  </div>
`;

/** With `onSubmit` it is a form. It shows the error if that fails, and else closes, unless that gives null. */
export function Dialog({ title, submit, danger, disabled, wide, onSubmit, onClose, children }) {
  const { run, busy, error } = useAction();
  const [hasTyped, setTyped] = useState(false);
  const [isAsking, setAsking] = useEscapeGuard(hasTyped);
  function noteInput(event) {
    if (event.target.type !== "checkbox") setTyped(true);
    setAsking(false);
  }
  function send(event) {
    event.preventDefault();
    event.stopPropagation();
    run(() => onSubmit().then((result) => result === null || onClose()));
  }
  return html`
    <${Modal} label=${title} kind=${wide ? "dialog wide" : "dialog"} holdsInput=${!!onSubmit} onClose=${onClose}>
      <form onSubmit=${send} onInput=${noteInput}>
        <h2>${title}</h2>
        <div class="stack">
          ${children}
          <${Failure} error=${error} />
          ${
            isAsking &&
            html`
              <${Discard} onKeep=${() => setAsking(false)} onDiscard=${onClose} />
            `
          }
        </div>
        <footer>
          <${Button} onClick=${onClose}>${onSubmit ? "Cancel" : "Close"}<//>
          ${
            onSubmit &&
            html`
              <${Button} type="submit" kind=${danger ? "danger" : "primary"} busy=${busy} disabled=${disabled}>
                ${submit}
              <//>
            `
          }
        </footer>
      </form>
    <//>
  `;
}

/** A button that opens `dialog(close)`, to change something. */
export function DialogButton({ dialog, ...button }) {
  const [open, setOpen] = useState(false);
  return html`
    <${Button} needs="EDIT" onClick=${() => setOpen(true)} ...${button} />
    ${open && dialog(() => setOpen(false))}
  `;
}

/** A button that asks first. */
export function ConfirmButton({ question, consequence, submit, danger, action, ...button }) {
  const dialog = (close) => html`
    <${Dialog} title=${question} submit=${submit} danger=${danger} onSubmit=${action} onClose=${close}>
      <p>${consequence}</p>
    <//>
  `;
  return html`
    <${DialogButton} dialog=${dialog} ...${button} />
  `;
}

/** Deletes what its page shows, and goes `back`. */
export function DeleteButton({ what, consequence, mutation, id, back }) {
  async function remove() {
    await mutate(mutation, { id }, { quiet: true });
    navigate(href(back));
    toast(`The ${what} is deleted`);
  }
  return html`
    <${ConfirmButton}
      danger
      icon="trash"
      question="Delete this ${what}?"
      submit="Delete ${what}"
      action=${remove}
      consequence="This cannot be undone. ${consequence}"
    >
      Delete
    <//>
  `;
}
