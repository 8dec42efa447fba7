// The page that server.py serves.

import { Playground } from "./app.js";

/** @param {string} body */
async function send(body) {
  const response = await fetch(`/message${location.search}`, { method: "POST", body }).catch(() => {
    throw new Error(
      "The connection to Python is lost. If the playground has stopped, start it again and open its new address.",
    );
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

new Playground(document.body, {
  send,
  silence: "Python is taking a long time to answer.",
  seconds: 0.012,
  hasLink: true,
});
