// The page that server.py serves.

import { Playground } from "./app.js";
import { nameOfThisTab } from "./tab.js";

const address = `/message${location.search}`;
const tab = nameOfThisTab();

/** @param {string} body */
async function send(body) {
  const response = await fetch(address, { method: "POST", body }).catch(() => {
    throw new Error(
      "The connection to Python is lost. If the playground has stopped, start it again and open its new address.",
    );
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** @type {(action: string) => boolean} */
const announce = (action) => navigator.sendBeacon(address, JSON.stringify({ do: action, tab }));
addEventListener("pagehide", () => announce("leave"));
addEventListener("pageshow", ({ persisted }) => persisted && announce("look"));

new Playground(document.body, {
  send,
  tab,
  silence: "Python is taking a long time to answer.",
  seconds: 0.012,
  hasLink: true,
});
