/** One call, over whatever page is open. */
import { Button } from "../components/controls.js";
import { Modal } from "../components/dialog.js";
import { Empty, Loaded } from "../components/states.js";
import { gql } from "../lib/api.js";
import { clock } from "../lib/clock.js";
import { useKeys } from "../lib/keys.js";
import { html, useRef } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { closeCall, navigate } from "../lib/router.js";
import { Call } from "./call.js";

const CALL = gql`query Call($id: ID!) { session(id: $id) { ...WholeCall } }`;

/** The link of each row in the table behind the drawer, by its call's id. */
function rowLinks() {
  const cells = [...document.querySelectorAll("[data-call]")];
  return new Map(cells.map((cell) => [cell.dataset.call, cell.closest("tr").querySelector(".row-link")]));
}

/** Gives the link `step` rows away from this call's, even once it has left the table, as a retried call does. */
function useNeighbour(id) {
  const lastListed = useRef([]);
  function remember() {
    const links = rowLinks();
    if (links.has(id)) lastListed.current = [...links];
  }
  clock.use();
  remember();
  return (step) => {
    remember();
    const at = lastListed.current.findIndex(([listed]) => listed === id);
    return at < 0 ? null : lastListed.current[at + step]?.[1];
  };
}

function CallLoader({ id, onGone }) {
  const query = useQuery(CALL, { id }, { every: ({ session }) => ["OPEN", "PENDING"].includes(session?.status) && 2 });
  const missing = html`
    <${Empty} title="There is no such call">It may have been erased, or have expired.<//>
  `;
  return html`
    <${Loaded} query=${query} missing=${missing}>
      ${({ session }) => html`
        <${Call} call=${session} onErased=${onGone} />
      `}
    <//>
  `;
}

export function CallDrawer({ id }) {
  const header = useRef(null);
  const neighbour = useNeighbour(id);
  function close() {
    // The dialog gives the focus back to the row that opened it, which j and k may have left behind.
    const link = neighbour(0);
    closeCall();
    requestAnimationFrame(() => link?.focus({ preventScroll: true }));
  }
  function move(step) {
    const link = neighbour(step);
    if (!link) return;
    link.scrollIntoView({ block: "nearest" });
    navigate(link.href, { replace: true });
  }
  useKeys({ j: () => move(1), k: () => move(-1) }, header);
  return html`
    <${Modal} label="Call ${id}" kind="drawer" onClose=${close}>
      <header class="drawer-header" ref=${header} tabindex="-1" autofocus>
        <h2 class="grow">
          Call${" "}
          <code>${id}</code>
        </h2>
        <${Button} kind="quiet" icon="up" label="Previous call (k)" onClick=${() => move(-1)} />
        <${Button} kind="quiet" icon="down" label="Next call (j)" onClick=${() => move(1)} />
        <${Button} kind="quiet" icon="cross" label="Close" onClick=${close} />
      </header>
      <${CallLoader} key=${id} id=${id} onGone=${close} />
    <//>
  `;
}
