// The scratchpad page: an editor, and what its code prints and draws.
// Code that comes in a link, as #code=..., waits for a press of Run. A link such as #lesson=07_backpropagation&step
// only names one of the site's own lessons, so that starts at once.

import { button, download, enable, fill, html, pageData, say } from "../page/dom.js";
import { replaceEntry } from "../page/history.js";
import { bytes } from "../playground/protocol.js";
import { Drafts, recall, store } from "./drafts.js";
import { EXAMPLES } from "./examples.js";
import { frame, linkButton } from "./site.js";

/** @typedef {{kind: "text" | "note" | "warning" | "error" | "svg" | "page" | "replay" | "file", text: string, line?: number, name?: string}} Output */

/** An archive is loaded only if the code matches its pattern. */
const NEEDS = { drawing: /viz/, algebra: /derive|sympy|mpmath/, progress: /fit|tqdm/ };

/** @type {{name: string, title: string, code: string}[]} */
const LESSONS = pageData().lessons;

const { python, main } = frame("Scratchpad");
/** @type {ReturnType<typeof import("./editor.js").makeEditor> | undefined} */
let editor;
let isRunning = false;
/** @type {Promise<void> | undefined} the latest run */
let latestRun;
let isReplacing = false; // whether the page is changing the text, and not the student
const drafts = new Drafts();

const linked = () => new URLSearchParams(location.hash.slice(1));
const linkedLesson = () => LESSONS.find(({ name }) => name === linked().get("lesson"));
const linkedCode = () => linked().get("code") ?? linkedLesson()?.code;
const run = button("Run", { id: "run-code", class: "primary", title: "Ctrl+Enter" }, () => start(false));
const step = button("Step", { id: "step-code", title: "Run it, and replay it step by step" }, () => start(true));
const edit = button("← Edit the code", { id: "edit-code", hidden: true }, () => showReplay(null));
const replay = html("div", { id: "replay", hidden: true });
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
const unsaved = html(
  "p",
  { id: "unsaved", class: "wrong", role: "alert", hidden: true },
  "This browser's storage is full or switched off, so your text is not being kept. Copy a link to keep it.",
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
  html("div", { class: "row toolbar" }, edit, run, step, stop, restart, menu, status, link),
  html("div", { class: "left" }, notice, unsaved, code),
  output,
  replay,
);

/**
 * A replay has its own panes for the code and the output, so it takes the place of both. null brings them back.
 * @param {string | null} page
 */
function showReplay(page) {
  const frame =
    page !== null && html("iframe", { title: "the code, step by step", sandbox: "allow-scripts", srcdoc: page });
  fill(replay, frame);
  edit.hidden = replay.hidden = !frame;
  if (frame) frame.addEventListener("load", () => frame.focus());
}

function listExamples() {
  const examples = Object.entries(EXAMPLES).map(([name, value]) => html("option", { value }, name));
  const lessons = LESSONS.map(({ title, code }) => html("option", { value: code }, title));
  const course = html("optgroup", { label: "The course" }, ...lessons);
  const own = drafts.others().map((value) => {
    const lines = value.trim().split("\n");
    return html(
      "option",
      { value },
      `${lines.length > 1 ? `${lines.length} lines: … ` : ""}${lines.at(-1)?.slice(0, 40)}`,
    );
  });
  const kept = own.length ? [html("optgroup", { label: "What you wrote before" }, ...own)] : [];
  const chosen = menu.value;
  fill(menu, html("option", { value: "" }, "Examples…"), ...examples, course, ...kept);
  menu.value = chosen; // so that an arrow key goes on from here
  if (!menu.value) menu.selectedIndex = 0;
}

/**
 * Puts other code into the editor. The student's own can be had back from the menu.
 * @param {string} text
 */
function replaceWith(text) {
  showReplay(null);
  drafts.startAnother();
  isReplacing = true;
  editor?.replace(text);
  isReplacing = false;
  listExamples();
}

function takeTheLink() {
  const text = linked().get("code");
  if (!editor) return;
  if (text !== null) {
    menu.value = "";
    replaceWith(text);
    notice.hidden = false;
    store("linked", editor.text());
  } else if (linked().has("lesson")) {
    startTheLinkedLesson();
  }
}

async function startTheLinkedLesson() {
  if (isRunning) python.stop("Stopped.");
  await latestRun;
  const lesson = linkedLesson();
  if (!lesson) {
    const words = `The course has no lesson called "${linked().get("lesson")}". Choose one from the menu.`;
    return fill(output, html("p", { class: "wrong", role: "alert" }, words));
  }
  menu.value = lesson.code;
  replaceWith(lesson.code);
  start(linked().has("step"));
}

function edited() {
  const text = editor?.text() ?? "";
  store("text", text);
  if (location.hash && text !== linkedCode()) replaceEntry(null, location.pathname);
  if (isReplacing) return;
  menu.value = "";
  unsaved.hidden = drafts.save(text);
}

function revealTheError() {
  output.querySelector(".error")?.scrollIntoView({ block: "nearest" });
}

/** @param {Output} piece */
function show({ kind, text, line = 0, name = "" }) {
  const last = output.lastElementChild;
  if (kind === "svg") {
    const src = `data:image/svg+xml,${encodeURIComponent(text)}`;
    output.append(html("img", { alt: "A diagram", src, load: revealTheError })); // the picture pushes an error down
  } else if (kind === "page") {
    output.append(html("iframe", { title: "backpropagation, step by step", sandbox: "allow-scripts", srcdoc: text }));
  } else if (kind === "replay") {
    showReplay(text);
  } else if (kind === "file") {
    output.append(button(`Download ${name}`, { class: "file" }, () => download(name, bytes(text))));
  } else if (kind === "error") {
    editor?.markError(line);
    const place = line > 0 && button(`Line ${line}`, {}, () => editor?.markError(line, true));
    output.append(html("div", { class: "error", role: "alert" }, place, html("pre", {}, text)));
  } else if (last?.matches("pre") && last.className === kind) {
    last.append(text);
  } else {
    output.append(html("pre", { class: kind }, text));
  }
}

/** @param {boolean} isStepped */
async function start(isStepped) {
  await editorIsLoaded;
  if (editor && !isRunning) latestRun = runToTheEnd(editor.text(), isStepped);
}

/**
 * @param {string} text
 * @param {boolean} isStepped
 */
async function runToTheEnd(text, isStepped) {
  /** @param {boolean} isNow */
  const running = (isNow) => {
    isRunning = isNow;
    enable(run, !isNow);
    enable(step, !isNow);
    enable(stop, isNow);
  };
  running(true);
  notice.hidden = true;
  editor?.markError(0);
  fill(output);
  showReplay(null);
  say(status, "Running…");
  const needs = Object.entries(NEEDS).flatMap(([name, pattern]) => (pattern.test(text) ? [name] : []));
  if (isStepped) needs.push("drawing");
  const ending = await python
    .send("scratchpad", JSON.stringify({ code: text, isStepped }), needs)
    .then(JSON.parse, (error) => {
      if (error.name === "AbortError") return { words: error.message };
      show({ kind: "error", text: `${error.message} Press Run to try again.` });
      return { words: "It did not run." };
    });
  say(status, ending.words);
  running(false);
  revealTheError();
}

function warmUp() {
  python.send("ready", "{}").catch(() => {}); // the loading bar says why
}

python.onOutput = (/** @type {string} */ piece) => show(JSON.parse(piece));
menu.addEventListener("change", () => {
  if (menu.value) replaceWith(menu.value);
  notice.hidden = true;
});
addEventListener("hashchange", takeTheLink);
addEventListener("storage", listExamples); // another tab has written

const { path } = pageData().files["editor.js"];
const editorIsLoaded = import(new URL(path, location.href).href).then(
  ({ makeEditor }) => {
    const kept = recall("text");
    editor = makeEditor(code, kept ?? Object.values(EXAMPLES)[0], { edited, run: () => start(false) });
    const isFromALink = kept !== null && kept === recall("linked");
    const ours = [...Object.values(EXAMPLES), ...LESSONS.map((lesson) => lesson.code)];
    if (kept && !isFromALink && !ours.includes(kept)) drafts.adopt(kept);
    notice.hidden = !isFromALink;
    listExamples();
    takeTheLink();
  },
  () => fill(code, html("p", { class: "wrong" }, `The editor could not start: ${path} could not be loaded.`)),
);
warmUp();
