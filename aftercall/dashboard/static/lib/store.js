import { useLayoutEffect, useState } from "./preact.js";

/** A value shared by the whole page. A component that calls `use` is drawn again when it changes. */
export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener(next));
    },
    use() {
      const [, show] = useState(value);
      useLayoutEffect(() => {
        listeners.add(show);
        show(value);
        return () => listeners.delete(show);
      }, []);
      return value;
    },
  };
}
