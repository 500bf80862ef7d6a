import { html, useRef } from "../lib/preact.js";
import { Button } from "./controls.js";
import { toast } from "./toast.js";

/** Text to copy. */
export function Code({ title, text }) {
  const element = useRef(null);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied");
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP.
      getSelection().selectAllChildren(element.current);
      toast("Selected. Press Ctrl+C or ⌘C to copy.");
    }
  }
  return html`
    <div class="code">
      <header>
        <span class="grow">${title}</span>
        <${Button} kind="quiet" icon="copy" onClick=${copy}>Copy<//>
      </header>
      <pre ref=${element} tabindex="0">${text}</pre>
    </div>
  `;
}
