// An editor, and what its code prints and draws. Nothing runs until the student says so.

import { button, download, enable, fill, html, pageData, say } from "../page/dom.js";
import { bytes } from "../playground/protocol.js";
import { EXAMPLES } from "./examples.js";
import { frame, linkButton } from "./site.js";

/** @typedef {{kind: "text" | "warning" | "error" | "svg" | "page" | "file", text: string, line?: number, name?: string}} Output */

const KEY = `cleargrad scratchpad ${location.pathname}`;
const MOST_EARLIER = 20;
/** What code must mention to need an archive. */
const NEEDS = { drawing: /viz/, algebra: /derive|sympy|mpmath/, progress: /fit|tqdm/ };

const { python, main } = frame("Scratchpad");
/** @type {ReturnType<typeof import("./editor.js").makeEditor> | undefined} */
let editor;
let isRunning = false;
let isOwnWork = false; // whether the text has been typed in, and so is worth keeping when it is replaced

/**
 * Storage may be switched off.
 * @param {string} key
 * @param {string} [text]  to be stored
 * @param {boolean} isPerTab  whether this tab's own comes first, so that two tabs do not swap texts
 */
function stored(key, text, isPerTab = true) {
  try {
    const stores = isPerTab ? [sessionStorage, localStorage] : [localStorage];
    if (text !== undefined) for (const store of stores) store.setItem(key, text);
    return stores[0].getItem(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

/**
 * The student's own texts that other code has replaced, newest first.
 * @param {string} [text]  one more to keep
 * @returns {string[]}
 */
function earlier(text) {
  const texts = JSON.parse(stored(`${KEY} earlier texts`, undefined, false) ?? "[]");
  if (!text?.trim() || texts.includes(text)) return texts;
  stored(`${KEY} earlier texts`, JSON.stringify([text, ...texts].slice(0, MOST_EARLIER)), false);
  return earlier();
}

const linkedCode = () => new URLSearchParams(location.hash.slice(1)).get("code");
const run = button("Run", { id: "run-code", class: "primary", title: "Ctrl+Enter" }, start);
const stop = button("Stop", { id: "stop", "aria-disabled": "true" }, () => python.stop("Stopped."));
const restart = button("Restart", { id: "restart", title: "Start Python afresh, with no saved files" }, () => {
  python.stop("Stopped.");
  say(status, "Python has been restarted.");
  warmUp();
});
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
  html("div", { class: "row toolbar" }, run, stop, restart, menu, status, link),
  html("div", { class: "left" }, notice, code),
  output,
);

function listExamples() {
  const examples = Object.entries(EXAMPLES).map(([name, value]) => html("option", { value }, name));
  const own = earlier().map((value) => {
    const lines = value.trim().split("\n");
    return html(
      "option",
      { value },
      `${lines.length > 1 ? `${lines.length} lines: … ` : ""}${lines.at(-1)?.slice(0, 40)}`,
    );
  });
  const kept = own.length ? [html("optgroup", { label: "What you wrote before" }, ...own)] : [];
  fill(menu, html("option", { value: "" }, "Examples…"), ...examples, ...kept);
}

/**
 * Puts other code into the editor. The student's own can be had back from the menu.
 * @param {string} text
 */
function replaceWith(text) {
  if (isOwnWork && editor) earlier(editor.text());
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
  menu.value = "";
  stored(KEY, editor?.text());
  if (location.hash) history.replaceState(null, "", location.pathname);
}

/** @param {Output} piece */
function show({ kind, text, line = 0, name = "" }) {
  const last = output.lastElementChild;
  if (kind === "svg") {
    output.append(html("img", { alt: "A diagram", src: `data:image/svg+xml,${encodeURIComponent(text)}` }));
  } else if (kind === "page") {
    output.append(html("iframe", { title: "backpropagation, step by step", sandbox: "allow-scripts", srcdoc: text }));
  } else if (kind === "file") {
    output.append(button(`Download ${name}`, { class: "file" }, () => download(name, bytes(text))));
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
  const ending = await python.send("scratchpad", JSON.stringify({ code: text }), needs).then(JSON.parse, (error) => {
    if (error.name === "AbortError") return { words: error.message };
    show({ kind: "error", text: `${error.message} Press Run to try again.` });
    return { words: "It did not run." };
  });
  say(status, ending.words);
  running(false);
}

function warmUp() {
  python.send("ready", "{}").catch(() => {}); // the loading bar says why
}

python.heard = (/** @type {string} */ piece) => show(JSON.parse(piece));
menu.addEventListener("change", () => {
  const text = menu.value;
  if (text) replaceWith(text);
  menu.value = text; // so that an arrow key goes on from here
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
warmUp();
