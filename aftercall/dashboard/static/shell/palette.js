/** Goes to any page, agent, monitor or experiment by its name. */
import { Input } from "../components/controls.js";
import { Modal } from "../components/dialog.js";
import { Icon } from "../components/icon.js";
import { useAgents, useExperiments, useMonitors } from "../lib/choices.js";
import { agentName } from "../lib/format.js";
import { may } from "../lib/me.js";
import { html, useState } from "../lib/preact.js";
import { href, navigate } from "../lib/router.js";
import { sections } from "./sections.js";

const MOST_SHOWN = 12;

function usePlaces() {
  const places = (icon, note, { data = [] }) =>
    data.map((item) => ({
      icon,
      note,
      text: agentName(item),
      also: icon === "agents" ? item.id : "",
      url: href([icon, item.id]),
    }));
  const creatable = may("EDIT") ? ["monitor", "experiment", "alert"] : [];
  return [
    ...sections().map(({ id, text }) => ({ icon: id, text, url: href([id]) })),
    ...places("agents", "Agent", useAgents()),
    ...places("monitors", "Monitor", useMonitors()),
    ...places("experiments", "Experiment", useExperiments()),
    ...creatable.map((noun) => ({ icon: "plus", text: `New ${noun}`, url: href([`${noun}s`, "new"]) })),
  ];
}

export function Palette({ onClose }) {
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState(0);
  const wanted = typed.trim();
  const found = usePlaces()
    .filter(({ text, also = "" }) => `${text} ${also}`.toLowerCase().includes(wanted.toLowerCase()))
    .slice(0, MOST_SHOWN);
  if (wanted) found.push({ icon: "search", text: `Search calls for “${wanted}”`, url: href(["calls"], { q: wanted }) });

  function go({ url }) {
    onClose();
    navigate(url);
  }
  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setChosen((chosen + step + found.length) % found.length);
    else if (event.key === "Enter" && !event.isComposing) go(found[chosen]);
    else return;
    event.preventDefault();
  }
  function type(text) {
    setTyped(text);
    setChosen(0);
  }
  return html`
    <${Modal} label="Go to" kind="dialog palette" onClose=${onClose}>
      <${Input}
        role="combobox"
        aria-expanded="true"
        aria-controls="places"
        aria-activedescendant="place-${chosen}"
        aria-label="Go to"
        placeholder="Go to a page, or search calls"
        maxlength="200"
        value=${typed}
        onChange=${type}
        onKeyDown=${onKeyDown}
      />
      <ul id="places" role="listbox">
        ${found.map(
          (place, at) => html`
            <li
              id="place-${at}"
              role="option"
              aria-selected=${at === chosen}
              onMouseMove=${() => setChosen(at)}
              onClick=${() => go(place)}
            >
              <${Icon} name=${place.icon} />
              <span class="grow">${place.text}</span>
              <small>${place.note}</small>
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}
