import { Dialog } from "../components/dialog.js";
import { refresh } from "../lib/api.js";
import { useKeys } from "../lib/keys.js";
import { html, useLayoutEffect } from "../lib/preact.js";
import { href, navigate } from "../lib/router.js";
import { sections } from "./sections.js";

function moveFocus(step) {
  const links = [...document.querySelectorAll("main .row-link")];
  links[Math.max(0, links.indexOf(document.activeElement) + step)]?.focus();
}

/** The key after "g" names a section. It is caught early, so that a page's own use of it does not fire. */
function awaitSection() {
  function go(event) {
    const section = sections().find(({ key }) => key === event.key);
    if (!section || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    navigate(href([section.id]));
  }
  addEventListener("keydown", go, { capture: true, once: true, signal: AbortSignal.timeout(1500) });
}

export function useShortcuts(open) {
  useKeys({
    g: awaitSection,
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
    r: refresh,
    "/": () => (document.querySelector("main .search input") ?? { focus: () => open("palette") }).focus(),
    "?": () => open("shortcuts"),
  });
  useLayoutEffect(() => {
    function onKey(event) {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      open("palette");
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

const allKeys = () => [
  ["Go to anything", "Ctrl K"],
  ["Search calls", "/"],
  ["Next or previous row, or call", "j", "k"],
  ["Open the row", "Enter"],
  ["Close", "Esc"],
  ["Read the page's data again", "r"],
  ...sections().map(({ text, key }) => [`Go to ${text}`, "g", key]),
];

export const Shortcuts = ({ onClose }) => html`
  <${Dialog} title="Keyboard shortcuts" onClose=${onClose}>
    <ul class="list">
      ${allKeys().map(
        ([text, ...keys]) => html`
          <li class="row">
            <span class="grow">${text}</span>
            ${keys.map(
              (key) => html`
                <kbd>${key}</kbd>
              `,
            )}
          </li>
        `,
      )}
    </ul>
  <//>
`;
