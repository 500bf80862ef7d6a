import { store } from "./store.js";

const KEY = "aftercall.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (prefersDark.matches ? "dark" : "light");

export const theme = store(document.documentElement.dataset.theme);

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  theme.set(document.documentElement.dataset.theme);
}

/** Switching back to the system's theme follows the system again. */
export function toggleTheme() {
  const next = theme.get() === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

prefersDark.addEventListener("change", apply);
