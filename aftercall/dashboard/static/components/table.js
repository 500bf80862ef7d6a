import { html, useRef } from "../lib/preact.js";
import { here, navigate, useParams } from "../lib/router.js";
import { Button } from "./controls.js";

/**
 * `columns` are { title, cell(row), kind }. Kinds: "number" aligns right, "optional" is hidden on a phone, and "fill"
 * takes the spare width. With `link(row)`, the first cell is a link and a click on the row follows it.
 */
export function Table({ label, rows, columns, link, current, empty }) {
  const { call } = useParams();
  if (!rows.length) return empty;
  const shown = columns.filter(Boolean);
  function follow(event) {
    if (event.target.closest("a, button") || getSelection().toString()) return;
    const first = event.currentTarget.querySelector(".row-link");
    first.focus({ preventScroll: true });
    first.click();
  }
  const content = (row, { cell }, index) =>
    link && !index
      ? html`
          <a class="row-link" href=${link(row)}>${cell(row)}</a>
        `
      : cell(row);
  return html`
    <div class="table-scroll">
      <table aria-label=${label}>
        <thead>
          <tr>
            ${shown.map(
              ({ title, kind }) => html`
                <th scope="col" class=${kind}>${title}</th>
              `,
            )}
          </tr>
        </thead>
        <tbody>
          ${rows.map(
            (row) => html`
              <tr
                key=${row.id ?? row.name}
                class=${link && "linked"}
                aria-current=${row.id && row.id === (current ?? call)}
                onClick=${link && follow}
              >
                ${shown.map(
                  (column, index) => html`
                    <td class=${column.kind}>${content(row, column, index)}</td>
                  `,
                )}
              </tr>
            `,
          )}
        </tbody>
      </table>
    </div>
  `;
}

/** A name, over a quieter line. */
export const Titled = ({ title, note }) => html`
  <span class="titled">
    <strong>${title}</strong>
    ${
      note &&
      html`
        <small title=${typeof note === "string" ? note : null}>${note}</small>
      `
    }
  </span>
`;

/**
 * Moves through a connection by the `after` parameter. Cursors only go forward, so it remembers the way back.
 * A page's second list needs a `param` of its own.
 */
export function Pager({ pageInfo, param = "after" }) {
  const after = useParams()[param];
  const cameFrom = useRef(new Map()).current;
  if (!after && !pageInfo.hasNextPage) return null;
  function turnTo(cursor, event) {
    event.target.closest(".card").scrollIntoView({ block: "start" });
    navigate(here({ [param]: cursor }));
  }
  function next(event) {
    if (pageInfo.endCursor !== after) cameFrom.set(pageInfo.endCursor, after);
    turnTo(pageInfo.endCursor, event);
  }
  return html`
    <nav class="pager" aria-label="Pages">
      <${Button} icon="left" disabled=${!after} onClick=${(event) => turnTo(cameFrom.get(after), event)}>
        ${after && !cameFrom.has(after) ? "First" : "Previous"}
      <//>
      <${Button} icon="right" disabled=${!pageInfo.hasNextPage} onClick=${next}>Next<//>
    </nav>
  `;
}
