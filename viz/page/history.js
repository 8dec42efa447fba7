// Limits the rate of writes to the browser's history, since Safari refuses more than 100 in 30 seconds.
// After a burst of 20 they are half a second apart, and only the newest of those that wait is made.

const INTERVAL = 500; // in milliseconds
const BURST = 20;

let nextAllowedAt = -Infinity;
let timer = 0;
/** @type {(() => void) | undefined} */
let waiting;

/** @param {() => void} write */
function attempt(write) {
  nextAllowedAt = Math.max(nextAllowedAt, performance.now() - BURST * INTERVAL) + INTERVAL;
  try {
    write();
  } catch {
    // A sandboxed frame may have no history. The page works without one.
  }
}

function flush() {
  clearTimeout(timer);
  if (waiting) attempt(waiting);
  waiting = undefined;
}

/**
 * As `history.replaceState`, now or soon.
 * @param {unknown} state
 * @param {string} [url]
 */
export function replaceEntry(state, url) {
  waiting = () => history.replaceState(state, "", url);
  clearTimeout(timer);
  const delay = nextAllowedAt - performance.now();
  if (delay > 0) timer = setTimeout(flush, delay);
  else flush();
}

/**
 * Starts a new entry, so that the browser's Back returns to the present one.
 * @param {unknown} state
 */
export function pushEntry(state) {
  flush();
  attempt(() => history.pushState(state, ""));
}

addEventListener("beforeunload", flush);
addEventListener("pagehide", flush);
