/** Buttons and inputs. Inputs report their value, not their event. */
import { may } from "../lib/me.js";
import { classes, html, useId } from "../lib/preact.js";
import { useAction } from "../lib/query.js";
import { Icon } from "./icon.js";
import { toast } from "./toast.js";

/** With `href` it is a link. One with only an icon needs a `label`. Without the right that it `needs`, it is left out. */
export function Button({ kind, icon, label, busy, disabled, needs, children, ...props }) {
  if (!may(needs)) return null;
  const shared = { class: classes("button", kind, !children && "square"), "aria-label": label, title: label, ...props };
  const content = html`
    ${
      busy
        ? html`
            <span class="spinner" />
          `
        : icon &&
          html`
            <${Icon} name=${icon} />
          `
    }${children}
  `;
  if (props.href)
    return html`
      <a ...${shared}>${content}</a>
    `;
  return html`
    <button type="button" disabled=${disabled} aria-busy=${busy} ...${shared}>${content}</button>
  `;
}

/** Makes a change at once, and shows its failure as a toast. */
export function ActionButton({ action, ...props }) {
  const { run, busy } = useAction();
  const act = () => run(() => action().catch((error) => toast(error.message, "bad")));
  return html`
    <${Button} needs="EDIT" busy=${busy} onClick=${act} ...${props} />
  `;
}

const reporting = (onChange) => (event) => onChange(event.target.value);

export const Input = ({ onChange, ...props }) => html`
  <input autocomplete="off" onInput=${reporting(onChange)} ...${props} />
`;
export const TextArea = ({ onChange, ...props }) => html`
  <textarea rows="3" onInput=${reporting(onChange)} ...${props} />
`;

/** `options` are [value, text] pairs. `blank` is the text for choosing none. */
export function Select({ label, value, options, blank, onChange, ...props }) {
  const all = [...(blank ? [["", blank]] : []), ...options];
  if (value && !all.some(([option]) => option === value)) all.push([value, options.length ? value : "…"]);
  return html`
    <span class="select">
      <select aria-label=${label} value=${value ?? ""} onChange=${reporting(onChange)} ...${props}>
        ${all.map(
          ([option, text]) => html`
            <option key=${option} value=${option}>${text}</option>
          `,
        )}
      </select>
      <${Icon} name="down" />
    </span>
  `;
}

/** One of a few [value, text, hint] options. With hints they are drawn as cards. */
export function Choice({ label, value, options, onChange, disabled }) {
  const name = useId();
  return html`
    <div class=${options[0][2] ? "option-cards" : "segments"} role="radiogroup" aria-label=${label}>
      ${options.map(
        ([option, text, hint]) => html`
          <label key=${option}>
            <input
              type="radio"
              name=${name}
              checked=${option === value}
              disabled=${disabled}
              onChange=${() => onChange(option)}
            />
            <span>${text}</span>
            ${
              hint &&
              html`
                <small>${hint}</small>
              `
            }
          </label>
        `,
      )}
    </div>
  `;
}

export const Checkbox = ({ children, note, onChange, ...props }) => html`
  <label class="checkbox">
    <input type="checkbox" onChange=${(event) => onChange(event.target.checked)} ...${props} />
    <span>${children}</span>
    ${
      note &&
      html`
        <small>${note}</small>
      `
    }
  </label>
`;

/** Any of some { value, text, note, disabled } options. */
export function Checklist({ label, options, chosen, onChange, empty }) {
  const toggle = (value) => (on) => onChange(on ? [...chosen, value] : chosen.filter((other) => other !== value));
  return html`
    <div class="checklist" role="group" aria-label=${label}>
      ${options.map(
        ({ value, text, ...props }) => html`
          <${Checkbox} key=${value} checked=${chosen.includes(value)} onChange=${toggle(value)} ...${props}>${text}<//>
        `,
      )}
      ${
        !options.length &&
        html`
          <p class="muted">${empty}</p>
        `
      }
    </div>
  `;
}

/** A `group` holds several inputs that have labels of their own. */
export function Field({ label, hint, group, children }) {
  return html`
    <div class="field">
      <${group ? "div" : "label"}>
        <span class="field-name">${label}</span>
        ${children}
      <//>
      ${
        hint &&
        html`
          <small>${hint}</small>
        `
      }
    </div>
  `;
}

/** `tabs` are { id, text, href, count }. */
export const Tabs = ({ label, tabs, current, replace }) => html`
  <nav class="tabs" aria-label=${label}>
    ${tabs.map(
      (tab) => html`
        <a key=${tab.id} href=${tab.href} data-replace=${replace} aria-current=${tab.id === current ? "page" : null}>
          ${tab.text}${
            tab.count > 0 &&
            html`
              <span class="count">${tab.count}</span>
            `
          }
        </a>
      `,
    )}
  </nav>
`;
