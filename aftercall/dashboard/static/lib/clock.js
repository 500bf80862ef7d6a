/**
 * The page's one clock. At each tick, every live query is read again for the same moment, and the answers are shown
 * together, so that a count and its list agree.
 */
import { store } from "./store.js";

const TICK_SECONDS = 5;
// A page spends at most a tenth of its time reading, so a slow one is read less often.
const REST_FACTOR = 9;

/** The time of the last tick. Ranges and "5 min ago" are measured from it. */
export const clock = store(Date.now());

const readers = new Set();
let last = { endedAt: performance.now(), tookMs: 0 };

/**
 * `reader.read()` gives a function that shows its answer. `reader.seconds()` may ask for quicker ticks, and
 * `reader.isLoading` holds them back.
 */
export function followClock(reader, signal) {
  readers.add(reader);
  signal.addEventListener("abort", () => readers.delete(reader));
}

function isDue() {
  // What a dialog asks the user to confirm must not change behind it.
  if (document.hidden || document.querySelector("dialog.dialog[open]")) return false;
  if ([...readers].some((reader) => reader.isLoading)) return false;
  const seconds = Math.min(TICK_SECONDS, ...[...readers].map((reader) => reader.seconds() || TICK_SECONDS));
  return performance.now() - last.endedAt >= Math.max(seconds * 1000, REST_FACTOR * last.tookMs);
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function tick() {
  const startedAt = performance.now();
  clock.set(Date.now());
  await pause(0); // The page is drawn with the new time, which gives each query its new range.
  const answers = await Promise.all([...readers].map((reader) => reader.read()));
  answers.forEach((show) => show());
  last = { endedAt: performance.now(), tookMs: performance.now() - startedAt };
}

async function keepTicking() {
  for (;;) {
    await pause(250);
    if (isDue()) await tick();
  }
}

keepTicking();
