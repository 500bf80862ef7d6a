import { mutate } from "../lib/api.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { useAction } from "../lib/query.js";
import { href, navigate } from "../lib/router.js";
import { Button } from "./controls.js";
import { Failure } from "./states.js";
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

/** With `onSubmit` it is a form, which closes on success and shows the error otherwise. */
export function Dialog({ title, submit, danger, disabled, wide, onSubmit, onClose, children }) {
  const { run, busy, error } = useAction();
  function send(event) {
    event.preventDefault();
    event.stopPropagation();
    run(() => onSubmit().then(onClose));
  }
  return html`
    <${Modal} label=${title} kind=${wide ? "dialog wide" : "dialog"} holdsInput=${!!onSubmit} onClose=${onClose}>
      <form onSubmit=${send}>
        <h2>${title}</h2>
        <div class="stack">
          ${children}
          <${Failure} error=${error} />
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

/** A button that opens `dialog(close)`. */
export function DialogButton({ dialog, ...button }) {
  const [open, setOpen] = useState(false);
  return html`
    <${Button} onClick=${() => setOpen(true)} ...${button} />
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
