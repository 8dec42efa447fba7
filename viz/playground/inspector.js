// Two panels. The inspector shows the loss along one parameter, its tangent and the next step. The findings are what
// `diagnose` sees.

import { fill, html, say } from "../page/dom.js";
import { offer, writerFor } from "./controls.js";
import { CIRCLE, cleared, stroke, themeColour, traceShape } from "./paint.js";
import { floats } from "./protocol.js";

/** @import { ParameterView, Ask, Finding, Layout } from "./protocol.js" */

/**
 * A packed array as a list of [x, y].
 * @param {string} packed
 */
function pairs(packed) {
  const numbers = floats(packed);
  return Array.from({ length: numbers.length / 2 }, (_, at) => [numbers[2 * at], numbers[2 * at + 1]]);
}

export class Inspector {
  /** @type {ParameterView | undefined} */
  #view;

  /**
   * @param {Ask} ask
   * @param {() => void} pause
   */
  constructor(ask, pause) {
    this.menu = html("select", { id: "parameter", "aria-label": "The weight to look at" });
    this.menu.addEventListener("change", () => ask({ do: "select", index: this.menu.value || null }));
    this.number = html("input", {
      id: "weight",
      size: 7,
      "aria-label": "Its number",
      autocomplete: "off",
      focus: pause,
    });
    this.number.addEventListener("change", () =>
      ask({ do: "set", index: this.#view?.index, number: this.number.value }),
    );
    this.writeNumber = writerFor(this.number);
    this.canvas = html("canvas", { id: "along", role: "img", "aria-label": "The loss along this weight" });
    this.canvas.addEventListener("click", (event) => {
      const curve = pairs(this.#view?.curve ?? "");
      const nearest = curve[Math.round((event.offsetX / this.canvas.clientWidth) * (curve.length - 1))];
      ask({ do: "set", index: this.#view?.index, number: nearest[0].toPrecision(4) });
    });
    this.words = html("p", { id: "slope" });
    const help =
      "The loss as only this weight changes; click to set it. The tangent's slope is the gradient on all the training rows, and the arrow the optimiser's step on it.";
    this.chart = html("div", { class: "chart", "data-help": help }, this.canvas);
    const heading = html("div", { class: "row heading" }, html("h2", {}, "Weight"), this.menu, this.number);
    this.element = html("section", { id: "inspector" }, heading, this.chart, this.words);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
  }

  /** @param {Layout} layout */
  build({ parameters }) {
    offer(
      this.menu,
      [["", "choose…"], ...parameters.map((name, index) => /** @type {[number, string]} */ ([index, name]))],
      "",
    );
  }

  /**
   * @param {number | null} selected
   * @param {ParameterView | undefined} view  while it plays, only some frames have one
   * @param {boolean} hasPenalty
   */
  show(selected, view, hasPenalty) {
    this.menu.value = String(selected ?? "");
    this.#view = selected === null ? undefined : (view ?? this.#view);
    this.number.hidden = this.chart.hidden = !this.#view;
    this.words.className = this.#view ? "" : "hint";
    if (!this.#view)
      return say(
        this.words,
        "Click an edge to see the loss along that weight, and to set it. Click a data point to step through its chain rule.",
      );
    if (!view) return;
    this.writeNumber(view.number);
    const loss = `${hasPenalty ? "loss with penalty" : "loss"} ${view.loss}`;
    const exemption = hasPenalty && view.isBias ? "; a bias, so not penalised" : "";
    say(this.words, `${loss}; gradient ${view.gradient}; next step to ${view.afterStep}${exemption}`);
    this.#draw();
  }

  #draw() {
    if (!this.#view) return;
    const { pen, width, height } = cleared(this.canvas);
    const curve = pairs(this.#view.curve);
    const heights = curve.map(([, loss]) => loss).filter(Number.isFinite);
    const [left, right, low, high] = [
      curve[0][0],
      curve[curve.length - 1][0],
      Math.min(...heights),
      Math.max(...heights),
    ];
    /** @type {(point: number[]) => number[]} */
    const placed = ([x, y]) => [
      (width * (x - left)) / (right - left),
      8 + ((height - 26) * (high - y)) / (high - low || 1),
    ];
    const [here, start, end, afterStep] = pairs(this.#view.marks).map(placed);
    stroke(pen, curve.map(placed), themeColour("ink"));
    stroke(pen, [start, end], themeColour("gradient"), { dashes: [5, 3] });
    traceShape(pen, CIRCLE, here[0], here[1], 4);
    pen.fillStyle = themeColour("ink");
    pen.fill();
    // A true step is often under a pixel, so the arrow has a least length.
    const side = Math.sign(afterStep[0] - here[0]);
    const [tip, level] = [here[0] + side * Math.max(Math.abs(afterStep[0] - here[0]), 12), height - 7];
    stroke(pen, [here, [here[0], level]], themeColour("faint"), { width: 1 });
    if (side)
      stroke(
        pen,
        [
          [here[0], level],
          [tip, level],
          [tip - 5 * side, level - 4],
          [tip, level],
          [tip - 5 * side, level + 4],
        ],
        themeColour("path"),
        { width: 2 },
      );
    pen.fillStyle = themeColour("muted");
    pen.fillText(this.#view.ends[0], 0, height - 2);
    pen.textAlign = "right";
    pen.fillText(this.#view.ends[1], width, height - 2);
  }
}

export class Findings {
  list = html("div", { id: "findings", "aria-live": "polite" });
  element = html(
    "section",
    {
      "data-group": "findings",
      "data-help": "cg.diagnose looks at some training rows for the classic reasons why a network does not learn.",
    },
    html("h2", {}, "Findings"),
    this.list,
  );
  #shown = "";

  /** @param {Finding[]} findings */
  show(findings) {
    if (this.#shown === JSON.stringify(findings)) return;
    this.#shown = JSON.stringify(findings);
    const entries = findings.map(({ what, advice, since }) =>
      html(
        "p",
        {},
        html("b", { class: "wrong" }, what),
        html("span", { class: "hint" }, ` (seen since epoch ${since.toLocaleString("en")})`),
        html("br"),
        advice,
      ),
    );
    const allClear = "None of the classic problems shows, such as dead neurons or vanishing gradients.";
    fill(this.list, ...entries, !entries.length && html("p", { class: "hint" }, allClear));
  }
}
