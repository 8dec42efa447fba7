// The playground, with the worker as its pipe.

import { Playground } from "../playground/app.js";
import { frame } from "./site.js";

const { python, main } = frame("Playground");
/** @type {(text: string) => Promise<string>} */
const send = (text) => python.send("playground", text, text.startsWith('{"do":"row"') ? ["drawing"] : []);

// Until Python has started, the loading bar says what there is to say.
python.send("ready", "{}").then(
  () =>
    new Playground(main, { send, silence: "Python is taking a long time to answer.", seconds: 0.05, hasLink: true }),
  () => {},
);
