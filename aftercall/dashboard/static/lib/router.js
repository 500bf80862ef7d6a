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

const currentParams = () => Object.fromEntries(new URLSearchParams(location.search));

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
  const left = location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", url);
  if (location.pathname !== left) scrollTo(0, 0);
  address.set(location.href);
}

export const setParams = (changes) => navigate(here(changes), { replace: true });
export const setFilter = (changes) => setParams({ ...changes, after: null });

addEventListener("popstate", () => address.set(location.href));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(link.href, { replace: link.href === location.href || "replace" in link.dataset });
});
