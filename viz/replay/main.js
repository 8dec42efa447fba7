// The page that `cleargrad step` writes: the step-through view, with the script's panes added around its graph.

import { button, enable, fill, html, mark, pageData, say } from "../page/dom.js";
import { replaceEntry } from "../page/history.js";
import { StepThrough } from "../page/stepthrough.js";
import { LossCurve } from "./curve.js";
import { covers } from "./replay.js";
import { SourcePane } from "./source.js";
import { ScriptTimeline } from "./timeline.js";

/** @import { Place, Replay } from "./replay.js" */

/** @type {Replay} */
const replay = pageData();
const timeline = new ScriptTimeline(replay);
const fingerprint = `${replay.steps.length} ${replay.rows.length} ${replay.printed.length}`;
const remembered = history.state?.fingerprint === fingerprint ? history.state.state : {}; // the file may be a new one
const page = new StepThrough(document.body, timeline, remembered);
if (!replay.steps.some(({ kind }) => kind === "rule")) {
  enable(page.parts.practice, false);
  page.parts.practice.title = "There is nothing to practise on, since no backward pass of this script is drawn";
}

/** @type {Place | null} the line that was clicked, whose nodes are marked */
let chosen = null;
let hasJustSelected = false; // until the next step, the selected node's line is marked, and not the current node's
let shown = { time: -1, selected: page.state.selected, printed: -1, isHiding: false };

// ---- The panes ----

const source = new SourcePane(replay.files, replay.mistakes, {
  choose(file, line) {
    const isAgain = covers(chosen, file, line);
    page.select(null);
    chosen = isAgain ? null : [file, line, line];
    show();
    page.reveal(nodesOfTheChosenLine());
  },
  runTo: (file, line) => page.stepTo(timeline.nextRunOf(page.state.time, file, line) ?? page.state.time),
});
const curve = replay.curve && new LossCurve(replay.curve, (turn) => page.stepTo(timeline.startOf(turn)));
const [variables, printed] = [html("tbody"), html("pre", { id: "printed" })];
const columns = html("tr", {}, ...["Variable", "data", "grad"].map((name) => html("th", { scope: "col" }, name)));
const variablesPane = html(
  "div",
  { id: "variables", tabindex: 0 },
  html("table", {}, html("thead", {}, columns), variables),
);
const printedPane = html("div", { id: "printed-pane", tabindex: 0 }, html("h3", {}, "Printed"), printed);
const notice = html("p", { id: "notice", class: "hint" });

/** A phone has room for one of these panes at a time. */
const tabs = ["Code", "Variables", "Printed"].map((name) => button(name, { id: `tab-${name}` }, () => openTab(name)));

/** @param {string} name */
function openTab(name) {
  page.element.dataset.tab = name;
  for (const tab of tabs) tab.setAttribute("aria-pressed", String(tab.textContent === name));
  printedPane.scrollTop = printedPane.scrollHeight;
}

/** @type {Record<string, () => void>} */
const jumps = {
  ArrowUp: () => page.stepTo(timeline.byLine(page.state.time, -1)),
  ArrowDown: () => page.stepTo(timeline.byLine(page.state.time, 1)),
  PageUp: () => page.stepTo(timeline.byTurn(page.state.time, -1)),
  PageDown: () => page.stepTo(timeline.byTurn(page.state.time, 1)),
};
const backward = [
  button("↑ Line", { id: "previous-line", title: "One line back (↑)" }, jumps.ArrowUp),
  button("← Turn", { id: "previous-turn", title: "One turn of the loop back (Page Up)" }, jumps.PageUp),
];
const onward = [
  button("↓ Line", { id: "next-line", title: "To the end of the line (↓)" }, jumps.ArrowDown),
  button("Turn →", { id: "next-turn", title: "One turn of the loop on (Page Down)" }, jumps.PageDown),
];

source.heading.append(html("span", { id: "tabs", class: "row" }, ...tabs), backward[0], onward[0]);
curve?.element.append(backward[1], onward[1]);
page.parts.stage.append(notice);
page.element.classList.add("replay");
page.element.append(
  html("aside", {}, source.element, html("div", { id: "state" }, variablesPane, printedPane)),
  ...(curve ? [curve.element] : []),
);
openTab("Code");

// ---- Showing one step ----

function graphNow() {
  const { graph } = replay.steps[page.state.time];
  return graph === null ? undefined : replay.graphs[graph];
}

function nodesOfTheChosenLine() {
  return (graphNow()?.places ?? []).flatMap((place, node) =>
    chosen && covers(place, chosen[0], chosen[1]) ? [node] : [],
  );
}

/**
 * @param {number} table
 * @param {boolean} isHiding  whether the gradients would give away the answer in practice
 */
function showVariables(table, isHiding) {
  const before = new Set(replay.tables[replay.steps[page.state.time - 1]?.table]);
  const rows = replay.tables[table].map((index) => {
    const [name, ...cells] = replay.rows[index];
    if (!cells.length) return html("tr", { class: "scope" }, html("th", { colspan: 3 }, name));
    if (isHiding && cells.length > 1) cells[1] = "?";
    const texts = cells.map((text) => html("td", { colspan: cells.length === 1 && 2 }, text));
    return html("tr", { class: !before.has(index) && "changed" }, html("th", { scope: "row" }, name), ...texts);
  });
  fill(variables, ...rows);
  const row = rows.find((each) => each.matches(".changed"));
  if (!row) return;
  const lowest = row.offsetTop + row.offsetHeight - variablesPane.clientHeight;
  variablesPane.scrollTop = Math.max(Math.min(variablesPane.scrollTop, row.offsetTop - columns.offsetHeight), lowest);
}

/** What the graph's pane says when it has no graph to show, and at the two ends what the replay leaves out. */
function noticeNow() {
  const [graph, { kind, made }] = [graphNow(), replay.steps[page.state.time]];
  const notes = kind === "start" || kind === "end" || kind === "error" ? replay.notes : [];
  if (!graph) return ["No graph to draw: no variable of this script holds the result of an operation.", ...notes];
  if (graph.problem) return [`${graph.problem} Its lines can still be stepped through.`, ...notes];
  return made ? notes : ["The graph grows here as the script runs.", ...notes];
}

function show() {
  const { time, selected, isPractising } = page.state;
  const [step, graph] = [replay.steps[time], graphNow()];
  if (time !== shown.time || selected !== shown.selected) {
    chosen = null;
    hasJustSelected = time === shown.time && selected !== null;
  }

  const node = hasJustSelected || step.kind !== "rule" ? selected : step.node;
  const origin = graph?.places[node ?? -1] ?? null;
  const tag = origin ? `${graph?.story?.nodes[node ?? -1].name} is made here` : "";
  source.show({ running: step.place, origin, chosen, isAnError: step.kind === "error", tag });
  const marked = new Set(nodesOfTheChosenLine());
  for (const { box, group } of page.scene.boxes)
    mark(group, { "of-line": box.members.some((each) => marked.has(each)) });

  const isHiding = isPractising && step.kind === "rule";
  if (time !== shown.time || isHiding !== shown.isHiding) showVariables(step.table, isHiding);
  if (step.printed !== shown.printed) {
    say(printed, replay.printed.slice(0, step.printed));
    printedPane.scrollTop = printedPane.scrollHeight;
  }
  replaceEntry({ fingerprint, state: { time, selected, isPractising } });
  curve?.show(step.turn);
  say(notice, noticeNow().join("\n"));
  page.element.dataset.kind = step.kind;
  mark(page.element, { "is-empty": !step.made });
  for (const control of backward) enable(control, time > 0);
  for (const control of onward) enable(control, time < timeline.end);
  shown = { time, selected, printed: step.printed, isHiding };
}

page.changed = show;
page.restore({ ...page.state, places: {} }); // the panes have taken some of the graph's room

addEventListener("keydown", (event) => {
  const isInAPane = /** @type {Element} */ (event.target).matches?.(
    ":is(#source, #variables, #printed-pane, section):focus-visible",
  );
  const jump = event.shiftKey || event.ctrlKey || event.metaKey || event.altKey ? undefined : jumps[event.key];
  if (!jump) return page.press(event);
  if (isInAPane) return; // the key scrolls that pane
  event.preventDefault();
  jump();
});
