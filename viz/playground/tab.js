// Names this browser tab, so that Python finds its run again after a reload.

import { uniqueName } from "./letters.js";

/** A duplicated tab gets a copy of the storage. It must not take the name, since the first tab is still using it. */
export function nameOfThisTab() {
  try {
    const wasDiscarded = "wasDiscarded" in document && document.wasDiscarded; // to save memory, with no `pagehide`
    const isFree = wasDiscarded || sessionStorage.getItem("tab-state") === "left";
    const name = (isFree && sessionStorage.getItem("tab-name")) || uniqueName();
    sessionStorage.setItem("tab-name", name);
    addEventListener("pageshow", () => sessionStorage.setItem("tab-state", "open"));
    addEventListener("pagehide", () => sessionStorage.setItem("tab-state", "left"));
    return name;
  } catch {
    return uniqueName(); // storage is switched off
  }
}
