// The page that `explore` writes. It keeps its place through a reload, and through the browser's Back and Forward.

import { pageData } from "./dom.js";
import { pushEntry, replaceEntry } from "./history.js";
import { StepThrough } from "./stepthrough.js";

/** @import { State } from "./stepthrough.js" */

const { story, isPractising } = pageData();
const fingerprint = `${story.nodes.length} ${story.views.length} ${story.nodes.at(-1).computation}`;

// A notebook makes its iframes anew when it reloads, which loses their history. So there we use sessionStorage too.
const storageKey = window === window.parent ? "" : window.name;

/** @returns {State | undefined} */
function remembered() {
  let record = history.state;
  try {
    record ??= storageKey && JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
  } catch {
    // The iframe may be sandboxed.
  }
  return record?.fingerprint === fingerprint ? record.state : undefined; // the file may have been written again
}

/**
 * @param {State} state
 * @param {boolean} isAnotherView
 */
function changed(state, isAnotherView) {
  const isSandboxed = origin === "null" && window !== window.parent && !storageKey;
  const record = { fingerprint, state: structuredClone(state) };
  if (isAnotherView && !isSandboxed) pushEntry(record);
  else replaceEntry(record);
  try {
    if (storageKey) sessionStorage.setItem(storageKey, JSON.stringify(record));
  } catch {
    // The iframe may be sandboxed.
  }
}

const page = new StepThrough(document.body, story, remembered() ?? { isPractising }, changed);
addEventListener("keydown", (event) => page.press(event));
addEventListener("popstate", () => {
  const state = remembered();
  // Back and Forward change only the view. The step, the selection and the cameras stay as they are now.
  if (state) page.restore({ ...page.state, view: state.view });
});
