/** The parts that every page is laid out with. */
import { classes, html, useEffect } from "../lib/preact.js";
import { useAction, useQuery } from "../lib/query.js";
import { href } from "../lib/router.js";
import { Button } from "./controls.js";
import { Icon } from "./icon.js";
import { Empty, Failure, Loaded } from "./states.js";

/** `trail` is the [text, path] of each page above this one. */
export function Page({ title, trail = [], badges, about, actions, tabs, narrow, children }) {
  useEffect(() => void (document.title = `${title} · aftercall`), [title]);
  return html`
    <div class=${classes("page", narrow && "narrow")}>
      <header class="page-header">
        <div class="page-title">
          ${trail.map(
            ([text, path]) => html`
              <a href=${href(path)}>${text}</a>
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

/** A form that fills a page. `back` is where Cancel leads. */
export function Form({ submit, back, onSubmit, children }) {
  const { run, busy, error } = useAction();
  function send(event) {
    event.preventDefault();
    run(onSubmit);
  }
  return html`
    <form class="stack" onSubmit=${send}>
      ${children}
      <${Failure} error=${error} />
      <div class="row end">
        <${Button} href=${href(back)}>Cancel<//>
        <${Button} type="submit" kind="primary" busy=${busy}>${submit}<//>
      </div>
    </form>
  `;
}

/** The page that creates a `what`, or edits the one that `query` finds by `id`. Its `editor` gets that as `item`. */
export function EditorPage({ what, id, query, editor, narrow }) {
  const result = useQuery(query, { id }, { skip: !id });
  const item = result.data?.[what];
  if (item === null)
    return html`
      <${NotFound} what=${what} />
    `;
  const section = `${what}s`;
  const trail = [
    [section[0].toUpperCase() + section.slice(1), [section]],
    ...(item ? [[item.name, [section, id]]] : []),
  ];
  const form = () => html`
    <${editor} item=${item} />
  `;
  return html`
    <${Page} narrow=${narrow} title=${id ? "Edit" : `New ${what}`} trail=${trail}>
      ${
        id
          ? html`
              <${Loaded} query=${result}>${form}<//>
            `
          : form()
      }
    <//>
  `;
}

export const NotFound = ({ what = "page" }) => html`
  <${Page} title="Not found">
    <${Card}>
      <${Empty}
        title="There is no such ${what}"
        action=${html`
          <${Button} href="/">Go to agents<//>
        `}
      >
        The link may be mistyped, or what it led to may have been removed.
      <//>
    <//>
  <//>
`;
