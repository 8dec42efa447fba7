// One parameter up close: the loss along it, its tangent, and the next step. And what `diagnose` has found.

import { fill, html, say } from "../page/dom.js";
import { offer, writerFor } from "./controls.js";
import { cleared, stroke, themeColour, traceShape } from "./paint.js";
import { floats } from "./protocol.js";

/** @import { Along, Ask, Finding, Layout } from "./protocol.js" */

/** @param {string} packed */
function pairs(packed) {
  const numbers = floats(packed);
  return Array.from({ length: numbers.length / 2 }, (_, at) => [numbers[2 * at], numbers[2 * at + 1]]);
}

export class Inspector {
  /** @type {Along | undefined} */
  #along;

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
      ask({ do: "set", index: this.#along?.index, number: this.number.value }),
    );
    this.writeNumber = writerFor(this.number);
    this.canvas = html("canvas", { id: "along", role: "img", "aria-label": "The loss along this weight" });
    this.canvas.addEventListener("click", (event) => {
      const curve = pairs(this.#along?.curve ?? "");
      const nearest = curve[Math.round((event.offsetX / this.canvas.clientWidth) * (curve.length - 1))];
      ask({ do: "set", index: this.#along?.index, number: nearest[0].toPrecision(4) });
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
   * @param {Along | undefined} along  while it plays, only some frames have one
   * @param {boolean} hasPenalty
   */
  show(selected, along, hasPenalty) {
    this.menu.value = String(selected ?? "");
    this.#along = selected === null ? undefined : (along ?? this.#along);
    this.number.hidden = this.chart.hidden = !this.#along;
    this.words.className = this.#along ? "" : "hint";
    if (!this.#along)
      return say(
        this.words,
        "Click an edge to see the loss along that weight, and to set it. Click a data point to step through its chain rule.",
      );
    if (!along) return;
    this.writeNumber(along.number);
    const loss = `${hasPenalty ? "loss with penalty" : "loss"} ${along.loss}`;
    const exemption = hasPenalty && along.isBias ? "; a bias, so not penalised" : "";
    say(this.words, `${loss}; gradient ${along.slope}; next step to ${along.following}${exemption}`);
    this.#draw();
  }

  #draw() {
    if (!this.#along) return;
    const { pen, width, height } = cleared(this.canvas);
    const curve = pairs(this.#along.curve);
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
    const [here, start, end, following] = pairs(this.#along.marks).map(placed);
    stroke(pen, curve.map(placed), themeColour("ink"));
    stroke(pen, [start, end], themeColour("gradient"), { dashes: [5, 3] });
    traceShape(pen, 1, here[0], here[1], 4);
    pen.fillStyle = themeColour("ink");
    pen.fill();
    // A true step is often under a pixel, so the arrow has a least length.
    const side = Math.sign(following[0] - here[0]);
    const [tip, level] = [here[0] + side * Math.max(Math.abs(following[0] - here[0]), 12), height - 7];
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
    pen.fillText(this.#along.ends[0], 0, height - 2);
    pen.textAlign = "right";
    pen.fillText(this.#along.ends[1], width, height - 2);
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
    fill(
      this.list,
      ...(entries.length
        ? entries
        : [
            html(
              "p",
              { class: "hint" },
              "None of the classic problems shows, such as dead neurons or vanishing gradients.",
            ),
          ]),
    );
  }
}
