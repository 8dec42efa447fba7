// The page inside a notebook's widget.

import { Playground } from "./app.js";
import { withReplies } from "./letters.js";

const { send, receive } = withReplies((envelope) => parent.postMessage(envelope, "*"));
addEventListener("message", (event) => event.source === parent && receive(event.data));
const silence =
  "The notebook's kernel does not answer. It may be busy with a cell. If it has stopped, run this cell again.";
// A widget has one run, which is there again when the notebook reloads or redraws its frame.
new Playground(document.body, { send, tab: "notebook", silence, seconds: 0.02, hasLink: false });
