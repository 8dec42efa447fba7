// An editor, and what its code prints and draws. Nothing runs until the student says so.

import { button, enable, fill, html, pageData, say } from "../page/dom.js";
import { EXAMPLES } from "./examples.js";
import { frame, linkButton } from "./site.js";

/** @typedef {{kind: "text" | "warning" | "error" | "svg" | "page", text: string, line?: number}} Output */

const KEY = `cleargrad scratchpad ${location.pathname}`;
const EARLIER = "What you wrote before";
/** What code must mention to need an archive. */
const NEEDS = { drawing: /viz/, algebra: /derive|sympy|mpmath/, progress: /fit|tqdm/ };

const { python, main } = frame("Scratchpad");
/** @type {ReturnType<typeof import("./editor.js").makeEditor> | undefined} */
let editor;
let isRunning = false;
let isOwnWork = false; // whether the text has been typed in, and so is worth keeping when it is replaced

/**
 * This tab's own comes first, so that two tabs do not swap texts. Storage may be switched off.
 * @param {string} key
 * @param {string} [text]  to be stored
 */
function stored(key, text) {
  try {
    for (const store of text === undefined ? [] : [sessionStorage, localStorage]) store.setItem(key, text ?? "");
    return sessionStorage.getItem(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

const linkedCode = () => new URLSearchParams(location.hash.slice(1)).get("code");
const run = button("Run", { id: "run-code", class: "primary", title: "Ctrl+Enter" }, start);
const stop = button("Stop", { id: "stop", "aria-disabled": "true" }, () => python.stop("Stopped."));
const menu = html("select", { id: "examples", "aria-label": "Examples" });
const link = linkButton(
  () => `${location.origin}${location.pathname}#${new URLSearchParams({ code: editor?.text() ?? "" })}`,
);
const notice = html(
  "p",
  { id: "from-a-link", hidden: true },
  "This code came in a link. Read it first: it runs only when you press Run.",
);
const status = html("span", { id: "status", class: "hint", role: "status" });
const code = html("div", { id: "code" });
const output = html(
  "section",
  { id: "output", "aria-label": "Output" },
  html("p", { class: "hint" }, "Press Run, or Ctrl+Enter. What the code prints and draws shows here."),
);
fill(
  main,
  html("div", { class: "row toolbar" }, run, stop, menu, status, link),
  html("div", { class: "left" }, notice, code),
  output,
);

function listExamples() {
  const names = [...Object.keys(EXAMPLES), ...(stored(`${KEY} earlier`) ? [EARLIER] : [])];
  fill(menu, html("option", { value: "" }, "Examples…"), ...names.map((name) => html("option", {}, name)));
}

/**
 * Puts other code into the editor. The student's own can be had back from the menu.
 * @param {string} text
 */
function replaceWith(text) {
  if (isOwnWork && editor) stored(`${KEY} earlier`, editor.text());
  editor?.replace(text);
  isOwnWork = !Object.values(EXAMPLES).includes(text) && text !== linkedCode();
  listExamples();
}

function takeTheLink() {
  const text = linkedCode();
  if (text === null) return;
  const address = location.href;
  replaceWith(text);
  history.replaceState(null, "", address); // it stays in the URL until it is edited
  [isOwnWork, notice.hidden] = [false, false];
  stored(`${KEY} linked`, text);
}

function edited() {
  isOwnWork = true;
  stored(KEY, editor?.text());
  if (location.hash) history.replaceState(null, "", location.pathname);
}

/** @param {Output} piece */
function show({ kind, text, line = 0 }) {
  const last = output.lastElementChild;
  if (kind === "svg") {
    output.append(html("img", { alt: "A diagram", src: `data:image/svg+xml,${encodeURIComponent(text)}` }));
  } else if (kind === "page") {
    output.append(html("iframe", { title: "backpropagation, step by step", sandbox: "allow-scripts", srcdoc: text }));
  } else if (kind === "error") {
    editor?.blame(line);
    const place = line > 0 && button(`Line ${line}`, {}, () => editor?.blame(line, true));
    output.append(html("div", { class: "error", role: "alert" }, place, html("pre", {}, text)));
  } else if (last?.matches("pre") && last.className === kind) {
    last.append(text);
  } else {
    output.append(html("pre", { class: kind }, text));
  }
  if (kind === "error") output.lastElementChild?.scrollIntoView({ block: "nearest" });
}

async function start() {
  if (isRunning || !editor) return;
  const text = editor.text();
  /** @param {boolean} isNow */
  const running = (isNow) => {
    isRunning = isNow;
    enable(run, !isNow);
    enable(stop, isNow);
  };
  running(true);
  notice.hidden = true;
  editor.blame(0);
  fill(output);
  say(status, "Running…");
  const needs = Object.entries(NEEDS).flatMap(([name, sign]) => (sign.test(text) ? [name] : []));
  const ending = await python
    .send("scratchpad", JSON.stringify({ code: text }), needs)
    .then(JSON.parse, (error) => ({ words: error.message }));
  say(status, ending.words);
  running(false);
}

python.heard = (/** @type {string} */ piece) => show(JSON.parse(piece));
menu.addEventListener("change", () => {
  const text = menu.value === EARLIER ? stored(`${KEY} earlier`) : EXAMPLES[/** @type {keyof EXAMPLES} */ (menu.value)];
  if (text) replaceWith(text);
  notice.hidden = true;
});
addEventListener("hashchange", takeTheLink);

const { path } = pageData().files["editor.js"];
import(new URL(path, location.href).href).then(
  ({ makeEditor }) => {
    const kept = stored(KEY);
    editor = makeEditor(code, kept ?? Object.values(EXAMPLES)[0], { edited, run: start });
    const isFromALink = kept !== null && kept === stored(`${KEY} linked`);
    isOwnWork = kept !== null && !isFromALink && !Object.values(EXAMPLES).includes(kept);
    notice.hidden = !isFromALink;
    listExamples();
    takeTheLink();
  },
  () => fill(code, html("p", { class: "wrong" }, `The editor could not start: ${path} could not be loaded.`)),
);
python.send("ready", "{}").catch(() => {}); // the loading bar says why
