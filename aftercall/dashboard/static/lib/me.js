/** Who is signed in, and what they may do. The server enforces that. Pages only leave out what it would refuse. */
import { store } from "./store.js";

/** It is set before any page is drawn, and stays the same until the next sign-in. */
export const me = store(null);

/** `right` is one of the API's `Right`s. What needs none is for everyone. */
export const may = (right) => !right || me.get().rights.includes(right);

export const ROLES = {
  INGEST: { text: "Ingest", about: "Sends calls and outcomes. Reads nothing." },
  VIEWER: { text: "Viewer", about: "Reads everything, or one account's calls." },
  EDITOR: { text: "Editor", about: "Also reviews, edits and spends on the judge." },
  ADMIN: { text: "Admin", about: "Also sends, erases, backs up and manages tokens." },
};
