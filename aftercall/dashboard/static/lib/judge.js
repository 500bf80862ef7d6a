import { store } from "./store.js";

/** The judge's model, if there is a key. The shell keeps it up to date, so no page has to ask. */
export const judgeModel = store(null);
