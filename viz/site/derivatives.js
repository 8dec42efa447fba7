// A formula's derivative: worked on paper, tried by the student, or stepped through with numbers.

import { button, fill, html, say } from "../page/dom.js";
import { StepThrough } from "../page/stepthrough.js";
import { offer } from "../playground/controls.js";
import { frame, linkButton } from "./site.js";

/**
 * @import { Story } from "../page/story.js"
 * @typedef {object} Reply
 * @property {string} [error]
 * @property {string[]} variables
 * @property {string} wrt
 * @property {[formula: string, reason: string][]} [lines]  in MathML, which Python writes with every name escaped
 * @property {string} [latex]
 * @property {{isRight: boolean, hint: string}} [verdict]
 * @property {Story} [story]
 */

const MODES = { paper: "See it worked", try: "Try it yourself", numbers: "Step through with numbers" };
const EXAMPLES = ["x^2 sin x", "(x + 1) / (x - 1)", "(3x + 1)^4", "e^(-x^2 / 2)", "ln(1 + e^x)", "(wx + b - y)^2"];

const { python, main } = frame("Derivatives");
const state = { formula: "", wrt: "", mode: "", numbers: /** @type {Map<string, string>} */ (new Map()), step: 0 };
/** @type {StepThrough | undefined} */
let page;
let latest = 0; // counts the requests, so that the answer to an older one is dropped
let timer = 0;
/** @type {Map<string, string>} what the student has typed for each question */
const answers = new Map();

const typing = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
const formula = html("input", { id: "formula", "aria-label": "The formula", ...typing });
/** @type {HTMLSelectElement} */
const wrt = html("select", { id: "wrt", change: () => change({ wrt: wrt.value }) });
const by = html("label", { hidden: true }, "by ", wrt);
const tabs = Object.entries(MODES).map(([mode, text]) => button(text, { id: `mode-${mode}` }, () => change({ mode })));
const trouble = html("p", { id: "trouble", class: "wrong", role: "alert" });
const numbers = html("div", { id: "numbers", class: "row" });
const work = html("div", { id: "work" });
/** @type {(text: string) => Promise<void>} */
const choose = (text) => change({ formula: text, wrt: "", step: 0 });
const examples = EXAMPLES.map((text) => button(text, { class: "example" }, () => choose(text)));
const go = button("Differentiate", { id: "go", class: "primary" }, () => choose(formula.value));
formula.addEventListener("change", () => go.click()); // on Enter, and on leaving it for a mode or the link
fill(
  main,
  html("div", { class: "row" }, formula, by, go),
  html("div", { class: "row hint" }, "Type it as you would write it, or try", ...examples),
  html(
    "div",
    { class: "row tabs" },
    ...tabs,
    linkButton(() => writeLink()),
  ),
  numbers,
  trouble,
  work,
);

function writeLink() {
  const { numbers: given, ...others } = state;
  const pairs = Object.entries(others).flatMap(([name, setting]) => (setting ? [[name, String(setting)]] : []));
  const at = state.mode === "numbers" ? [...given].map(([name, text]) => ["at", `${name}=${text}`]) : [];
  history.replaceState(null, "", `#${new URLSearchParams([...pairs, ...at])}`);
  return location.href;
}

function readLink() {
  const found = new URLSearchParams(location.hash.slice(1));
  const mode = found.get("mode") ?? "";
  state.numbers = new Map(found.getAll("at").map((pair) => /** @type {[string, string]} */ (pair.split("=", 2))));
  const step = Math.max(Math.floor(Number(found.get("step"))) || 0, 0);
  change({
    formula: found.get("formula") ?? EXAMPLES[0],
    wrt: found.get("wrt") ?? "",
    mode: Object.hasOwn(MODES, mode) ? mode : "paper",
    step,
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

/** @param {Partial<typeof state>} changes */
async function change(changes) {
  Object.assign(state, changes);
  formula.value = state.formula;
  for (const tab of tabs) tab.setAttribute("aria-pressed", String(tab.id === `mode-${state.mode}`));
  writeLink();
  main.setAttribute("aria-busy", "true");
  const request = ++latest;
  const reply = await ask();
  if (request !== latest) return;
  main.removeAttribute("aria-busy");
  page?.pause();
  page = undefined;
  say(trouble, reply.error ?? "");
  offer(
    wrt,
    reply.variables.map((name) => [name]),
    reply.wrt,
  );
  by.hidden = reply.variables.length < 2 || state.mode === "numbers";
  showNumbers(state.mode === "numbers" ? reply.variables : []);
  work.className = state.mode;
  fill(work);
  if (reply.story) {
    state.step = Math.min(state.step, 2 * reply.story.steps.length + 1);
    page = new StepThrough(work, reply.story, { time: state.step }, ({ time }) => {
      if (state.step !== time) work.scrollIntoView({ block: "nearest" }); // on a phone, the words are far below
      state.step = time;
      clearTimeout(timer);
      timer = setTimeout(writeLink, 200);
    });
  } else if (reply.lines) {
    state.mode === "try" ? showExercise(reply.lines) : showWorking(reply.lines, reply.latex ?? "");
  }
}

/** @param {string[]} names */
function showNumbers(names) {
  if (numbers.dataset.for === JSON.stringify([names, state.formula]) && numbers.contains(document.activeElement))
    return;
  numbers.dataset.for = JSON.stringify([names, state.formula]);
  const boxes = names.map((name) => {
    const box = html("input", { size: 6, value: state.numbers.get(name) ?? "1", ...typing });
    box.addEventListener("change", () => change({ numbers: state.numbers.set(name, box.value) }));
    return html("label", {}, `${name} = `, box);
  });
  fill(numbers, ...boxes);
}

/** @param {[string, string]} line */
function lineOf(line) {
  return html("div", { class: "line" }, ...line.map((mathml) => Object.assign(html("div"), { innerHTML: mathml })));
}

/**
 * @param {[string, string][]} lines
 * @param {string} latex
 */
function showWorking(lines, latex) {
  const source = html("details", {}, html("summary", { class: "hint" }, "In LaTeX"), html("pre", {}, latex));
  fill(work, html("div", { id: "lines" }, ...lines.map(lineOf)), source);
}

/** @param {[string, string][]} lines */
function showExercise([question, ...rest]) {
  const shown = html("div", { id: "lines" }, lineOf(question));
  const answer = html("input", {
    id: "your-answer",
    "aria-label": "Your answer",
    placeholder: "your answer",
    value: answers.get(question[0]) ?? "",
    ...typing,
  });
  const feedback = html("p", { id: "verdict", role: "status" });
  const check = button("Check", { id: "check-answer", class: "primary" }, async () => {
    say(feedback, "…");
    const asked = answer.value;
    const { verdict, error } = await ask({ answer: asked });
    if (answer.value !== asked) return;
    feedback.className = verdict?.isRight ? "right" : "wrong";
    say(feedback, error ?? (verdict?.isRight ? "✓ Right." : `Not yet. ${verdict?.hint}`));
  });
  /** @type {HTMLButtonElement} */
  const reveal = button("Show me a line", { id: "reveal" }, () => {
    shown.append(...rest.splice(0, 1).map(lineOf));
    reveal.hidden = !rest.length;
  });
  answer.addEventListener("input", () => {
    answers.set(question[0], answer.value);
    say(feedback, "");
  });
  answer.addEventListener("keydown", (event) => event.key === "Enter" && check.click());
  fill(work, shown, html("div", { class: "row" }, answer, check, reveal), feedback);
}

addEventListener("hashchange", readLink);
addEventListener("keydown", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (work.contains(target) || !target.matches("input, select, a")) page?.press(event);
});
readLink();
