// The playground page. It is the usual playground, except that its requests go to Python in the worker.

import { Playground } from "../playground/app.js";
import { frame } from "./site.js";

const { python, main } = frame("Playground");
/** @type {(text: string) => Promise<string>} */
const send = (text) => python.send("playground", text, text.startsWith('{"do":"row"') ? ["drawing"] : []);

// Until Python has started, the loading bar shows the progress, or why it failed.
python.send("ready", "{}").then(
  () =>
    new Playground(main, { send, silence: "Python is taking a long time to answer.", seconds: 0.05, hasLink: true }),
  () => {},
);
