/** The parts that every page is laid out with. */
import { count } from "../lib/format.js";
import { classes, html, useEffect } from "../lib/preact.js";
import { Button } from "./controls.js";
import { scopedHref } from "./filters.js";
import { Icon } from "./icon.js";
import { Empty } from "./states.js";

/** `trail` is the [text, path] of each page above this one. */
export function Page({ title, trail = [], badges, about, actions, tabs, narrow, children }) {
  useEffect(() => void (document.title = `${title} · aftercall`), [title]);
  return html`
    <div class=${classes("page", narrow && "narrow")}>
      <header class="page-header">
        <div class="page-title">
          ${trail.map(
            ([text, path]) => html`
              <a href=${scopedHref(path)}>${text}</a>
              <${Icon} name="right" />
            `,
          )}
          <h1>${title}</h1>
          ${badges}
        </div>
        ${
          actions &&
          html`
            <div class="row">${actions}</div>
          `
        }
        ${
          about &&
          html`
            <p class="about">${about}</p>
          `
        }
      </header>
      ${tabs}${children}
    </div>
  `;
}

/** A `flush` card has no padding, for a table. */
export const Card = ({ title, about, actions, flush, children }) => html`
  <section class="card" aria-label=${title}>
    ${
      title &&
      html`
        <header>
          <div class="grow">
            <h2>${title}</h2>
            ${
              about &&
              html`
                <p class="muted">${about}</p>
              `
            }
          </div>
          ${
            actions &&
            html`
              <div class="row">${actions}</div>
            `
          }
        </header>
      `
    }
    <div class=${flush ? "flush" : "card-body stack"}>${children}</div>
  </section>
`;

export const Stats = ({ children }) => html`
  <dl class="stats">${children}</dl>
`;

export const Stat = ({ label, value, note, link }) => html`
  <div class="stat">
    <dt>${label}</dt>
    <dd class="figure">
      ${
        link
          ? html`
              <a href=${link}>${value}</a>
            `
          : value
      }
    </dd>
    ${
      note &&
      html`
        <dd class="muted">${note}</dd>
      `
    }
  </div>
`;

/** A count that opens its calls. Its children are the words that follow the number. */
export const CountLink = ({ calls, href, children }) => html`
  <${calls ? "a" : "span"} class="count-link" href=${calls ? href : null}>
    ${count(calls)}${children && " "}${children}
  <//>
`;

/** `facts` are [name, value] pairs. One with no value is left out. */
export const Facts = ({ facts }) => html`
  <dl class="facts">
    ${facts
      .filter(([, value]) => value || value === 0)
      .map(
        ([name, value]) => html`
          <dt>${name}</dt>
          <dd>${value}</dd>
        `,
      )}
  </dl>
`;

const DeadEnd = ({ heading, ...empty }) => html`
  <${Page} title=${heading}>
    <${Card}>
      <${Empty}
        action=${html`
          <${Button} href="/">Go to agents<//>
        `}
        ...${empty}
      />
    <//>
  <//>
`;

export const NotFound = ({ what = "page" }) => html`
  <${DeadEnd} heading="Not found" title="There is no such ${what}">
    The link may be mistyped, or what it led to may have been removed.
  <//>
`;

export const Forbidden = () => html`
  <${DeadEnd} heading="No access" icon="person" title="Your token cannot open this page">
    An admin can give you one with another role.
  <//>
`;
