/** Loading, empty and failed. */
import { classes, html } from "../lib/preact.js";
import { currentParams, here } from "../lib/router.js";
import { Button } from "./controls.js";
import { Icon } from "./icon.js";

const ICONS = { bad: "warning", warn: "warning", good: "check" };

export function Notice({ tone = "info", icon = ICONS[tone] ?? "info", action, children }) {
  return html`
    <div class="notice ${tone}" role=${tone === "bad" ? "alert" : "note"}>
      <${Icon} name=${icon} />
      <div class="grow">${children}</div>
      ${action}
    </div>
  `;
}

export const Failure = ({ error, action }) =>
  error &&
  html`
    <${Notice} tone="bad" action=${action}>${error.message}<//>
  `;

export const Empty = ({ icon = "search", title, action, children }) => html`
  <div class="empty">
    <span class="empty-icon"><${Icon} name=${icon} /></span>
    <h3>${title}</h3>
    ${
      children &&
      html`
        <p>${children}</p>
      `
    }${action}
  </div>
`;

const Skeleton = () => html`
  <div class="skeleton" aria-busy="true" role="status" aria-label="Loading">
    <i />
    <i />
    <i />
    <i />
  </div>
`;

const GONE = html`
  <${Empty} title="This no longer exists" />
`;

// Only the server can tell that these parts of an address are wrong: [its name for one, the parameter, what it names].
const OPAQUE_PARAMS = [
  ["`promptVersionIds`", "version", "a prompt version"],
  ["`after`", "after", "a page of this list"],
];

function ReadFailure({ error, retry }) {
  const [, name, what] =
    OPAQUE_PARAMS.find(([field, name]) => error.message.startsWith(field) && currentParams()[name]) ?? [];
  const action = name
    ? html`
        <${Button} href=${here({ [name]: null })}>Remove it<//>
      `
    : html`
        <${Button} onClick=${retry}>Try again<//>
      `;
  return html`
    <${Notice} tone="bad" action=${action}>
      ${name ? `The address has “${name}=${currentParams()[name]}”, which is not ${what}.` : error.message}
    <//>
  `;
}

/**
 * Draws `children(data)` once a query has data, or `missing` when what it looked up is null.
 * A failed poll leaves the last data on show, under its error.
 */
export function Loaded({ query: { data, error, stale, retry }, missing = GONE, children }) {
  const failure =
    error &&
    html`
      <${ReadFailure} error=${error} retry=${retry} />
    `;
  if (data === undefined)
    return error
      ? failure
      : html`
          <${Skeleton} />
        `;
  const content = Object.values(data).includes(null) ? missing : children(data);
  return html`
    ${failure}
    <div class=${classes("loaded", stale && "stale")} aria-busy=${stale}>${content}</div>
  `;
}
