// The derivatives page. A formula's derivative is worked on paper, tried by the student, or stepped through with numbers.
// The controls are made once and only shown or hidden, so that no reply removes one in the middle of a click.

import { button, fill, html, say } from "../page/dom.js";
import { replaceEntry } from "../page/history.js";
import { StepThrough } from "../page/stepthrough.js";
import { offer } from "../playground/controls.js";
import { Exercise } from "./exercise.js";
import { endOfClick, frame, linkButton, TYPING } from "./site.js";
import { Working } from "./working.js";

/**
 * @import { Story } from "../page/story.js"
 * @import { Line } from "./working.js"
 * @typedef {object} Reply
 * @property {string} [error]
 * @property {string[]} variables
 * @property {string} wrt
 * @property {Line[]} [lines]
 * @property {string} [latex]
 * @property {{isRight: boolean, hint: string}} [verdict]
 * @property {Story} [story]
 */

const MODES = { paper: "See it worked", try: "Try it yourself", numbers: "Step through with numbers" };
const EXAMPLES = ["x^2 sin x", "(x + 1) / (x - 1)", "(3x + 1)^4", "e^(-x^2 / 2)", "ln(1 + e^x)", "(wx + b - y)^2"];

const { python, main } = frame("Derivatives");
const state = {
  formula: "",
  wrt: "", // the student's own choice, if there has been one
  mode: "",
  numbers: /** @type {Map<string, string>} */ (new Map()),
  step: 0,
  practice: false,
};
/** @type {StepThrough | undefined} */
let page;
let latest = 0; // counts the requests, so that the answer to an older one is dropped

const formula = html("input", { id: "formula", "aria-label": "The formula", ...TYPING });
/** @type {HTMLSelectElement} */
const wrt = html("select", { id: "wrt", change: () => differentiate(state.formula, wrt.value) });
const by = html("label", { hidden: true }, "by ", wrt);
const tabs = Object.entries(MODES).map(([mode, text]) => button(text, { id: `mode-${mode}` }, () => change({ mode })));
const trouble = html("p", { id: "trouble", class: "wrong", role: "alert" });
const numbers = html("div", { id: "numbers", class: "row" });
const working = new Working();
const exercise = new Exercise(working, (answer) => ask({ answer }));
const latex = html("pre");
const source = html("details", { hidden: true }, html("summary", { class: "hint" }, "In LaTeX"), latex);
const graph = html("div");
const work = html("div", { id: "work" }, working.element, exercise.element, source, graph);
const examples = EXAMPLES.map((text) =>
  button(text, { class: "example" }, () => {
    exercise.clear();
    differentiate(text, "");
  }),
);
const go = button("Differentiate", { id: "go", class: "primary" }, () => differentiate(formula.value, state.wrt));
formula.addEventListener("change", () => go.click()); // on Enter, and on leaving it for a mode or the link
fill(
  main,
  html("div", { class: "row" }, formula, by, go),
  html("div", { class: "row hint" }, "Type it as you would write it, or try", ...examples),
  html("div", { class: "row tabs" }, ...tabs, linkButton(link)),
  numbers,
  trouble,
  work,
);

function link() {
  const { numbers: given, ...others } = state;
  const pairs = Object.entries(others).flatMap(([name, setting]) => (setting ? [[name, String(setting)]] : []));
  const at = state.mode === "numbers" ? [...given].map(([name, text]) => ["at", `${name}=${text}`]) : [];
  return new URL(`#${new URLSearchParams([...pairs, ...at])}`, location.href).href;
}

function readLink() {
  const found = new URLSearchParams(location.hash.slice(1));
  const mode = found.get("mode") ?? "";
  state.numbers = new Map(found.getAll("at").map((pair) => /** @type {[string, string]} */ (pair.split("=", 2))));
  const step = Math.max(Math.floor(Number(found.get("step"))) || 0, 0);
  closeTheGraph();
  showNumbers([]);
  exercise.startAgain();
  change({
    formula: found.get("formula") ?? EXAMPLES[0],
    wrt: found.get("wrt") ?? "",
    mode: Object.hasOwn(MODES, mode) ? mode : "paper",
    step,
    practice: found.has("practice"),
  });
}

/**
 * @param {object} more
 * @returns {Promise<Reply>}
 */
async function ask(more = {}) {
  const message = { ...state, numbers: Object.fromEntries(state.numbers), ...more };
  const reply = python.send("derivatives", JSON.stringify(message), [state.mode === "numbers" ? "drawing" : "algebra"]);
  // If Python itself has stopped, the loading bar says why.
  return reply.then(JSON.parse, ({ name, message }) => ({
    error: name === "AbortError" ? "" : message,
    variables: [],
    wrt: "",
  }));
}

/**
 * Asks for a derivative. If it is another one, its steps start from the beginning.
 * @param {string} text
 * @param {string} variable
 */
function differentiate(text, variable) {
  if (text !== state.formula || variable !== state.wrt) {
    exercise.startAgain();
    state.step = 0;
    page?.restore({ ...page.state, time: 0 });
  }
  change({ formula: text, wrt: variable });
}

/** @param {Partial<typeof state>} changes */
async function change(changes) {
  Object.assign(state, changes);
  formula.value = state.formula;
  for (const tab of tabs) tab.setAttribute("aria-pressed", String(tab.id === `mode-${state.mode}`));
  replaceEntry(null, link());
  main.setAttribute("aria-busy", "true");
  const request = ++latest;
  const reply = await ask();
  await endOfClick();
  if (request !== latest) return;
  main.removeAttribute("aria-busy");
  say(trouble, reply.error ?? "");
  offer(
    wrt,
    reply.variables.map((name) => [name]),
    reply.wrt,
  );
  by.hidden = reply.variables.length < 2 || state.mode === "numbers";
  showNumbers(state.mode === "numbers" ? reply.variables : []);
  work.className = state.mode;
  source.hidden = !reply.lines || state.mode !== "paper";
  say(latex, reply.latex ?? "");
  const isTrying = state.mode === "try";
  exercise.set(isTrying ? reply.lines : undefined);
  if (!isTrying || !reply.lines) working.show(reply.lines ?? []);
  if (reply.story) showTheGraph(reply.story);
  else closeTheGraph();
}

/** @param {Story} story */
function showTheGraph(story) {
  if (page) return page.setStory(story);
  state.step = Math.min(state.step, 2 * story.steps.length + 1);
  page = new StepThrough(graph, story, { time: state.step, isPractising: state.practice }, (now) => {
    if (now !== page?.state || (now.time === state.step && now.isPractising === state.practice)) return;
    work.scrollIntoView({ block: "nearest" }); // on a phone, the words are far below
    Object.assign(state, { step: now.time, practice: now.isPractising });
    replaceEntry(null, link());
  });
}

function closeTheGraph() {
  page?.pause();
  page = undefined;
  fill(graph);
}

/** @param {string[]} names */
function showNumbers(names) {
  if (numbers.dataset.for === JSON.stringify(names)) return;
  numbers.dataset.for = JSON.stringify(names);
  const boxes = names.map((name) => {
    const box = html("input", { size: 6, value: state.numbers.get(name) ?? "1", ...TYPING });
    box.addEventListener("change", () => change({ numbers: state.numbers.set(name, box.value) }));
    return html("label", {}, `${name} = `, box);
  });
  fill(numbers, ...boxes);
}

addEventListener("hashchange", readLink);
addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (work.contains(target) || !target.matches("input, select, a")) page?.press(event);
});
readLink();
