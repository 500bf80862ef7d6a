import { h } from "preact";
import htm from "../vendor/htm/htm.mjs";

export { render } from "preact";
export * from "../vendor/preact/hooks.mjs";

/** Values become text or properties, never markup. */
export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");
