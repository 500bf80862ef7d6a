import { useLayoutEffect, useRef } from "./preact.js";

const isTyping = (target) => target.matches("textarea, select, audio, input:not([type=checkbox], [type=radio])");

/**
 * Binds single keys, but not while the user types. With a dialog open, only the keys of the topmost one work:
 * `within` is a ref to an element inside it.
 */
export function useKeys(bindings, within) {
  const latest = useRef(bindings);
  latest.current = bindings;
  useLayoutEffect(() => {
    function onKey(event) {
      if (event.defaultPrevented || event.metaKey || event.ctrlKey || event.altKey || isTyping(event.target)) return;
      const topmost = [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;
      if (topmost !== (within?.current?.closest("dialog") ?? null) || !latest.current[event.key]) return;
      event.preventDefault();
      latest.current[event.key](event);
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
