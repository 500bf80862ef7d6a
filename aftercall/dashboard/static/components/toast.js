import { html, useEffect, useRef } from "../lib/preact.js";
import { store } from "../lib/store.js";
import { Icon } from "./icon.js";

const latest = store(null);

export const toast = (text, tone = "good") => latest.set({ text, tone });

export function Toast() {
  const message = latest.use();
  const element = useRef(null);
  useEffect(() => {
    if (!message) return;
    // As a popover it shows above an open dialog.
    element.current.showPopover();
    const timer = setTimeout(() => latest.set(null), message.tone === "bad" ? 8000 : 3500);
    return () => {
      clearTimeout(timer);
      element.current?.hidePopover();
    };
  }, [message]);
  return html`
    <div class="toast" popover="manual" role="status" ref=${element}>
      ${
        message &&
        html`
          <span class=${message.tone}><${Icon} name=${message.tone === "bad" ? "warning" : "check"} /></span>
          ${message.text}
        `
      }
    </div>
  `;
}
