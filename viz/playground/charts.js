// Charts the run over time: both losses, and each layer's gradient. The slider under them goes back in time.

import { fill, html, say } from "../page/dom.js";
import { cleared, stroke, themeColour } from "./paint.js";
import { floats } from "./protocol.js";

/** @import { Ask, Frame, Layout } from "./protocol.js" */

const LEFT = 44;
const BOTTOM = 14;
const COLOURS = ["blue", "orange", "green", "pink", "sky", "vermilion", "ink", "faint", "path"];
const DASHES = [[], [6, 3], [2, 2]];

/** @typedef {{colour: string, dashes: number[]}} LineStyle */

/**
 * A short piece of a line, for a legend.
 * @param {LineStyle} style
 */
function sample({ colour, dashes }) {
  let border = "solid";
  if (dashes.length) border = dashes[0] > 2 ? "dashed" : "dotted";
  return html("i", { class: "sample", style: `border-top: 2px ${border} ${colour}` });
}

/**
 * Curves against the epoch. If their numbers are positive and far apart, the scale is logarithmic.
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} epochs
 * @param {number[][]} curves
 * @param {LineStyle[]} styles
 * @param {number} at  the moment that is shown
 */
function drawChart(canvas, epochs, curves, styles, at) {
  const { pen, width, height } = cleared(canvas);
  const numbers = curves.flat().filter(Number.isFinite);
  const high = numbers.reduce((a, b) => Math.max(a, b), -Infinity);
  const least = numbers.reduce((a, b) => (b ? Math.min(a, b) : a), high);
  const isLog = least > 0 && high > 10 * least;
  const low = isLog ? Math.max(least, high * 1e-12) : Math.min(least, 0);
  const scaled = isLog ? (/** @type {number} */ number) => Math.log(Math.max(number, low)) : Number;
  const last = Math.max(epochs.at(-1) ?? 0, 1);
  const x = (/** @type {number} */ epoch) => LEFT + ((width - LEFT - 8) * epoch) / last;
  const y = (/** @type {number} */ number) =>
    5 + ((height - BOTTOM - 5) * (scaled(high) - scaled(number))) / (scaled(high) - scaled(low) || 1);
  stroke(
    pen,
    [
      [LEFT, 3],
      [LEFT, height - BOTTOM],
      [width - 8, height - BOTTOM],
    ],
    themeColour("line"),
    { width: 1 },
  );
  curves.forEach((curve, index) => {
    const { colour, dashes } = styles[index];
    stroke(
      pen,
      curve.map((number, moment) => [x(epochs[moment]), y(number)]),
      colour,
      { dashes },
    );
    pen.fillStyle = colour;
    pen.fillRect(x(epochs[at]) - 2.5, y(curve[at]) - 2.5, 5, 5);
  });
  if (at < epochs.length - 1) {
    pen.fillStyle = "#ffffffa8"; // what will be forgotten if the run goes on from here
    pen.fillRect(x(epochs[at]) + 3, 0, width, height - BOTTOM);
    stroke(
      pen,
      [
        [x(epochs[at]), 0],
        [x(epochs[at]), height - BOTTOM],
      ],
      themeColour("path"),
    );
  }
  Object.assign(pen, { fillStyle: themeColour("muted"), textAlign: "right" });
  const brief = (/** @type {number} */ number) =>
    number && (Math.abs(number) < 1e-3 || Math.abs(number) >= 1e5)
      ? number.toExponential(0)
      : String(Number(number.toPrecision(2)));
  if (numbers.length) pen.fillText(brief(high), LEFT - 4, 11);
  if (numbers.length) pen.fillText(brief(low), LEFT - 4, height - BOTTOM);
  if (isLog) pen.fillText("log", LEFT - 4, height / 2);
  pen.fillText(`epoch ${epochs.at(-1)?.toLocaleString("en")}`, width - 8, height - 2);
}

export class Charts {
  /** @type {LineStyle[]} */
  #styles = [];
  /** @type {number[]} */
  #epochs = [0];
  /** @type {Frame | undefined} */
  #frame;

  /**
   * @param {Ask} ask
   * @param {() => void} pause
   */
  constructor(ask, pause) {
    this.lossStyles = [
      { colour: themeColour("ink"), dashes: [] },
      { colour: themeColour("green"), dashes: DASHES[1] },
    ];
    this.numbers = ["training", "test"].map((name) => html("b", { id: `${name}-loss` }));
    this.accuracies = ["training", "test"].map((name) => html("span", { id: `${name}-accuracy`, class: "hint" }));
    this.keys = ["training", "test"].map((name, at) =>
      html("span", { class: "key" }, sample(this.lossStyles[at]), name, this.numbers[at], this.accuracies[at]),
    );
    this.penalised = html("span", {
      id: "penalised",
      class: "hint",
      "data-help": "The training loss plus L1 and L2. This is what training lowers, and what the gradients belong to.",
    });
    this.lossCanvas = html("canvas", { id: "loss-chart", role: "img", "aria-label": "Both losses over time" });
    this.gradientCanvas = html("canvas", {
      id: "gradient-chart",
      role: "img",
      "aria-label": "Each layer's gradient over time",
    });
    this.gradientKeys = html("div", { id: "gradient-keys", class: "row keys" });

    const help = "Drag to go back in time. Play, or any change, goes on from there and forgets what came after.";
    this.slider = html("input", {
      id: "time",
      type: "range",
      min: 0,
      max: 0,
      "aria-label": "Epoch",
      "data-group": "time",
      "data-help": help,
    });
    /** @param {number} at */
    const seek = (at) => {
      pause();
      ask({ do: "seek", at: Math.max(0, Math.min(at, this.#epochs.length - 1)) });
    };
    this.slider.addEventListener("input", () => {
      const gaps = this.#epochs.map((epoch) => Math.abs(epoch - Number(this.slider.value)));
      seek(gaps.lastIndexOf(Math.min(...gaps)));
    });
    this.slider.addEventListener("pointerdown", pause);
    for (const name of ["change", "keyup"]) this.slider.addEventListener(name, () => ask({ do: "look" }));
    this.slider.addEventListener("keydown", (event) => {
      const change = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (!change) return;
      event.preventDefault(); // the moments are not evenly spaced
      seek((this.#frame?.at ?? 0) + change);
    });
    const lossHelp =
      "How wrong the network is on average. If the test loss rises while the training loss falls, it is learning the noise.";
    const gradientHelp = "The typical size of each layer's gradient. A layer far below the others is hardly learning.";
    this.elements = [
      html(
        "section",
        { id: "losses", "data-help": lossHelp },
        html("div", { class: "row heading" }, html("h2", {}, "Loss"), this.penalised),
        html("div", { class: "row keys" }, ...this.keys),
        html("div", { class: "chart" }, this.lossCanvas),
        this.slider,
      ),
      html(
        "section",
        { id: "gradients", "data-group": "gradients", "data-help": gradientHelp },
        html("h2", {}, "Size of the gradient"),
        this.gradientKeys,
        html("div", { class: "chart" }, this.gradientCanvas),
      ),
    ];
    new ResizeObserver(() => this.#frame && this.show(this.#frame)).observe(this.lossCanvas);
  }

  /** @param {Layout} layout */
  build({ groups }) {
    this.#styles = groups.map((_, at) => ({ colour: themeColour(COLOURS[at]), dashes: DASHES[at % DASHES.length] }));
    this.#frame = undefined;
    fill(
      this.gradientKeys,
      ...groups.map((name, at) => html("span", { class: "key" }, sample(this.#styles[at]), name)),
    );
  }

  /** @param {Frame} frame */
  show(frame) {
    this.#frame = frame;
    const [table, width] = [floats(frame.curves), 3 + this.#styles.length];
    const [epochs, ...curves] = Array.from({ length: width }, (_, column) =>
      Array.from({ length: table.length / width }, (_, at) => table[at * width + column]),
    );
    this.#epochs = epochs;
    drawChart(this.lossCanvas, epochs, curves.slice(0, 2), this.lossStyles, frame.at);
    drawChart(this.gradientCanvas, epochs, curves.slice(2), this.#styles, frame.at);
    frame.losses.forEach((loss, at) => {
      say(this.numbers[at], loss);
      say(this.accuracies[at], frame.accuracies[at] && `${frame.accuracies[at]} right`);
      this.keys[at].hidden = !loss;
    });
    say(this.penalised, frame.penalised && `training with penalty: ${frame.penalised}`);
    this.slider.max = String(epochs.at(-1));
    if (!this.slider.matches(":active")) this.slider.value = String(frame.epoch);
  }
}
