// The page that `explore` writes. It keeps its place through a reload, and through the browser's Back and Forward.

import { pageData } from "./dom.js";
import { StepThrough } from "./stepthrough.js";

/** @import { State } from "./stepthrough.js" */

const { story, isPractising } = pageData();
const fingerprint = `${story.nodes.length} ${story.views.length} ${story.nodes.at(-1).computation}`;

// A notebook makes its frames anew when it reloads, so there the history's own record is lost.
const storageKey = window === window.parent ? "" : window.name;

/** @returns {State | undefined} */
function remembered() {
  let record = history.state;
  try {
    record ??= storageKey && JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
  } catch {
    // the frame may be sandboxed
  }
  return record?.fingerprint === fingerprint ? record.state : undefined; // the file may have been written again
}

/** @type {State | undefined} */
let latest;
let timer = 0;

function save() {
  clearTimeout(timer);
  timer = 0;
  const record = { fingerprint, state: latest };
  try {
    history.replaceState(record, "");
    if (storageKey) sessionStorage.setItem(storageKey, JSON.stringify(record));
  } catch {
    // as above
  }
}

/**
 * Browsers limit how often the history may be written, so a drag's changes wait for a moment.
 * @param {State} state
 * @param {boolean} isAnotherView
 */
function changed(state, isAnotherView) {
  if (isAnotherView) {
    save();
    if (origin !== "null" || window === window.parent || storageKey) history.pushState(null, ""); // not in a sandbox
  }
  latest = structuredClone(state);
  timer ||= setTimeout(save, 150);
}

const page = new StepThrough(document.body, story, remembered() ?? { isPractising }, changed);
addEventListener("keydown", (event) => page.press(event));
addEventListener("beforeunload", save);
addEventListener("pagehide", save);
addEventListener("popstate", () => {
  const state = remembered();
  // Back and Forward change the view. The step and how each view was left are the newest.
  if (state) page.restore({ ...page.state, view: state.view });
});
