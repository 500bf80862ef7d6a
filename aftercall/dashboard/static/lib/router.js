/** The address is the page's state: its path names the view, and its parameters hold filters and the open call. */
import { store } from "./store.js";

const CARRIED = ["range", "from", "to"];
const address = store(location.href);

// A browser resolves "." and ".." away however they are encoded, so such an id gets a "~" in front.
const encode = (part) => encodeURIComponent(part).replace(/^~*\.\.?$/, "~$&");

function decode(part) {
  try {
    return decodeURIComponent(part.replace(/^~(~*\.\.?)$/, "$1"));
  } catch {
    return part;
  }
}

export const currentParams = () => Object.fromEntries(new URLSearchParams(location.search));

function search(params) {
  const text = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

export function usePath() {
  address.use();
  return location.pathname.split("/").filter(Boolean).map(decode);
}

export function useParams() {
  address.use();
  return currentParams();
}

/** A link to another view. The time range goes along. */
export function href(path, params = {}) {
  const carried = Object.entries(currentParams()).filter(([name]) => CARRIED.includes(name));
  return `/${path.map(encode).join("/")}${search({ ...Object.fromEntries(carried), ...params })}`;
}

/** A link to this view, with some parameters changed. An empty value removes one. */
export const here = (changes) => location.pathname + search({ ...currentParams(), ...changes });

export const callHref = (id, cite) => here({ call: id, cite, view: null });

export function navigate(url, { replace = false } = {}) {
  const [left, next] = [new URL(location.href), new URL(url, location.href)];
  const isSamePage = next.pathname === left.pathname;
  const opensCall = isSamePage && next.searchParams.has("call") && !left.searchParams.has("call");
  if (replace || next.href === left.href) history.replaceState(history.state, "", url);
  else history.pushState({ opensCall }, "", url);
  if (!isSamePage) scrollTo(0, 0);
  address.set(location.href);
}

/** Changes how the page looks, with no step for Back to undo. */
export const setParams = (changes) => navigate(here(changes), { replace: true });
export const setFilter = (changes) => navigate(here({ ...changes, after: null }));

/** It undoes the step that opened the call, so that Back does not open it again. */
export function closeCall() {
  const wasOpenedHere = history.state?.opensCall;
  // Going back takes a moment, in which a second press of Escape must find nothing to close.
  history.replaceState(null, "", here({ call: null, cite: null, view: null }));
  address.set(location.href);
  if (wasOpenedHere) history.back();
}

addEventListener("popstate", () => address.set(location.href));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(link.href, { replace: "replace" in link.dataset });
});
