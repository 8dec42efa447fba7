// Draws the data's points over the model's predictions, which are a surface or, with one feature, a curve.

import { fill, html, say } from "../page/dom.js";
import { offer } from "./controls.js";
import { mapOf } from "./network.js";
import { CIRCLE, cleared, paintMap, SQUARE, scaleKey, stroke, themeColour, traceShape } from "./paint.js";
import { bytes, floats } from "./protocol.js";

/** @import { Ask, Frame, Layout, Palettes, Unit } from "./protocol.js" */

const REACH = 14; // how near to a point a click must be, in pixels
const SHADES = 25; // of each class's colour, as in view_model.py
/** @type {Record<string, number[]>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Plot {
  /** @type {{row: number, x: number, y: number, kind: number, isTest: boolean}[]} */
  #points = [];
  /** @type {{layout: Layout, palettes: Palettes, frame?: Frame} | undefined} */
  #shown;
  /** @type {Unit | null} */
  #enlarged = null;
  #pointed = -1;
  #dotsDrawn = "";

  /** @param {Ask} ask */
  constructor(ask) {
    this.title = html("h2", { id: "plot-title" });
    this.surface = html("canvas", { id: "surface" });
    this.curve = html("canvas");
    const label = "The data. Move among the points with the arrow keys, and press Enter to step through one.";
    this.dots = html("canvas", { id: "points", tabindex: 0, role: "application", "aria-label": label });
    this.dots.dataset.help =
      "Click a point to step through its forward and backward pass. Once most are right, a ring marks each that is wrong.";
    const open = () => this.#pointed >= 0 && ask({ do: "row", row: this.#points[this.#pointed].row });
    this.dots.addEventListener("pointermove", (event) => this.#point(this.#nearest(event.offsetX, event.offsetY)));
    this.dots.addEventListener("pointerleave", () => this.#point(-1));
    this.dots.addEventListener("click", (event) => {
      this.#point(this.#nearest(event.offsetX, event.offsetY));
      open();
    });
    this.dots.addEventListener(
      "focus",
      () => this.dots.matches(":focus-visible") && this.#point(Math.max(this.#pointed, 0)),
    );
    this.dots.addEventListener("keydown", (event) => {
      if (event.key === "Enter") open();
      else if (event.key in DIRECTIONS) this.#point(this.#neighbour(DIRECTIONS[event.key]));
      else return;
      event.preventDefault();
    });
    new ResizeObserver(() => this.#draw()).observe(this.dots);

    this.menus = ["across", "up"].map((id) => html("select", { id, "aria-label": `The column to plot ${id}` }));
    for (const menu of this.menus) {
      menu.dataset.help = "The surface is a slice: each other input takes the number that is typical for these two.";
      menu.addEventListener("change", () => ask({ do: "axes", across: this.menus[0].value, up: this.menus[1].value }));
    }
    this.axes = ["across", "up"].map((axis) => html("div", { class: `axis ${axis}` }));
    this.legend = html("div", { id: "legend", class: "row" });
    this.showsTest = html("input", { id: "show-test", type: "checkbox", checked: true, change: () => this.#draw() });
    this.isSharp = html("input", { id: "sharp", type: "checkbox", change: () => this.#draw() });
    this.options = [
      html("label", {}, this.showsTest, "test points (hollow)"),
      html("label", {}, this.isSharp, "sharp boundary"),
    ];
    const square = html("div", { class: "square" }, this.surface, this.curve, this.dots);
    const options = html("div", { class: "row" }, ...this.options);
    this.element = html(
      "section",
      { id: "plot" },
      this.title,
      html("div", { class: "axes" }, this.axes[1], square, this.axes[0]),
      this.legend,
      options,
    );
  }

  /**
   * @param {Layout} layout
   * @param {Palettes} palettes
   */
  build(layout, palettes) {
    const { rows, places, kinds, areTest } = layout.points;
    const [xy, kind, test] = [floats(places), bytes(kinds), bytes(areTest)];
    this.#points = rows.map((row, at) => ({
      row,
      x: xy[2 * at],
      y: 1 - xy[2 * at + 1],
      kind: kind[at],
      isTest: test[at] > 0,
    }));
    [this.#shown, this.#enlarged, this.#pointed] = [{ layout, palettes }, null, -1];
    [layout.across, layout.up].forEach(([name, low, high], at) => {
      offer(
        this.menus[at],
        layout.names.map((text, index) => [index, text]),
        layout.axes[at],
      );
      const middle = layout.names.length > 2 ? this.menus[at] : html("b", {}, name);
      const hadFocus = middle === document.activeElement;
      fill(this.axes[at], html("span", {}, low), middle, html("span", {}, high));
      if (hadFocus) middle.focus();
    });
    const keys = layout.classes.map(({ name, colour }, index) => {
      const swatch = html("canvas", { width: 28, height: 28, class: "swatch" });
      const pen = /** @type {CanvasRenderingContext2D} */ (swatch.getContext("2d"));
      traceShape(pen, index, 14, 15, 9);
      pen.fillStyle = colour;
      pen.fill();
      return html("span", { class: "key" }, swatch, name);
    });
    const [target, low, high] = layout.scale;
    const amountKey = layout.isCurve ? " the points, and the model's curve" : scaleKey(low, high);
    fill(this.legend, `${target}:`, ...keys, !keys.length && amountKey);
    this.options[0].hidden = !test.includes(1);
    this.options[1].hidden = layout.isCurve || !keys.length;
  }

  /** @param {Frame} frame */
  show(frame) {
    if (this.#shown) this.#shown.frame = frame;
    this.#draw();
  }

  /** @param {Unit | null} unit  whose map takes the surface's place */
  enlarge(unit) {
    this.#enlarged = unit;
    this.#draw();
  }

  #draw() {
    if (!this.#shown?.frame) return;
    const { layout, palettes, frame } = this.#shown;
    const unit = this.#enlarged;
    const map = unit && mapOf(unit, layout, bytes(frame.maps));
    const { pen, width, height } = cleared(this.curve);
    say(this.title, unit && map ? `${unit.name}: ${unit.range ?? frame.ranges[unit.probe ?? 0]}` : "Output");
    if (map) {
      paintMap(this.surface, map.levels, map.width, palettes.signs);
    } else if (layout.isCurve) {
      paintMap(this.surface, Uint8Array.of(127), 1, palettes.signs);
      const [heights, count] = [floats(frame.surface), 4 * layout.side];
      for (let line = 0; line * count < heights.length; line++) {
        const points = Array.from({ length: count }, (_, at) => [
          (width * at) / (count - 1),
          height * (1 - heights[line * count + at]),
        ]);
        stroke(pen, points, heights.length > count ? layout.classes[line].colour : themeColour("ink"), { width: 2.5 });
      }
    } else {
      const hasSeveral = layout.classes.length > 2;
      /** @type {(level: number) => number} */
      const sharpened = (level) => {
        if (hasSeveral) return level - (level % SHADES) + SHADES - 1;
        return level > 127 ? 254 : 0;
      };
      const levels = bytes(frame.surface);
      const isSharp = this.isSharp.checked && layout.classes.length > 0;
      paintMap(
        this.surface,
        isSharp ? levels.map(sharpened) : levels,
        layout.side,
        hasSeveral ? palettes.classes : palettes.signs,
      );
    }
    this.#drawDots(layout, palettes, frame);
  }

  /**
   * @param {Layout} layout
   * @param {Palettes} palettes
   * @param {Frame} frame
   */
  #drawDots(layout, palettes, frame) {
    const state = [layout.name, frame.areWrong, this.#pointed, this.showsTest.checked, this.dots.clientWidth].join();
    if (state === this.#dotsDrawn) return;
    this.#dotsDrawn = state;
    const { pen, width, height } = cleared(this.dots);
    const [wrong, size] = [bytes(frame.areWrong), this.#points.length < 60 ? 5 : 3.1];
    // Wrong points get a ring only once they are few, or the rings would hide everything else.
    const isMostlyRight = wrong.reduce((sum, each) => sum + each, 0) < 0.2 * wrong.length;
    // Where a point's colour shows its amount, a test point cannot be hollow, and so it is square.
    const showsAmounts = !layout.classes.length && !layout.isCurve;
    const rim = showsAmounts ? "#555" : "#fff";
    this.#points.forEach(({ x, y, kind, isTest }, at) => {
      if (isTest && !this.showsTest.checked) return;
      const colour = layout.classes[kind]?.colour ?? palettes.signs[layout.isCurve ? 254 : kind];
      const isHollow = isTest && !showsAmounts;
      const plainShape = isTest && showsAmounts ? SQUARE : CIRCLE;
      traceShape(pen, layout.classes.length ? kind : plainShape, x * width, y * height, isHollow ? size - 0.4 : size);
      const outline = isHollow ? colour : rim;
      Object.assign(pen, {
        fillStyle: isHollow ? "#fff" : colour,
        strokeStyle: outline,
        lineWidth: isHollow ? 1.3 : 0.7,
      });
      pen.fill();
      pen.stroke();
      if (!(wrong[at] && isMostlyRight) && at !== this.#pointed) return;
      traceShape(pen, CIRCLE, x * width, y * height, size + (at === this.#pointed ? 6 : 3));
      Object.assign(pen, {
        strokeStyle: at === this.#pointed ? themeColour("path") : "#000",
        lineWidth: at === this.#pointed ? 3 : 1,
      });
      pen.stroke();
    });
    say(/** @type {Element} */ (this.options[0].lastChild), `test points (${showsAmounts ? "square" : "hollow"})`);
  }

  /** @param {number} at */
  #point(at) {
    this.#pointed = at;
    this.dots.style.cursor = at < 0 ? "" : "pointer";
    this.#draw();
  }

  /**
   * The point in sight with the least cost, if any has one below the limit.
   * @param {(x: number, y: number) => number} cost  of a place in pixels
   * @param {number} limit
   */
  #best(cost, limit) {
    const { clientWidth: width, clientHeight: height } = this.dots;
    const costs = this.#points.map(({ x, y, isTest }) =>
      isTest && !this.showsTest.checked ? Infinity : cost(x * width, y * height),
    );
    return Math.min(...costs) < limit ? costs.indexOf(Math.min(...costs)) : -1;
  }

  /**
   * @param {number} left
   * @param {number} top
   */
  #nearest(left, top) {
    return this.#best((x, y) => Math.hypot(x - left, y - top), REACH);
  }

  /** @param {number[]} direction */
  #neighbour([right, down]) {
    const from = this.#points[Math.max(this.#pointed, 0)];
    const found = this.#best((x, y) => {
      const [dx, dy] = [x - from.x * this.dots.clientWidth, y - from.y * this.dots.clientHeight];
      return dx * right + dy * down > 0 ? Math.hypot(dx, dy) + Math.abs(dx * down + dy * right) : Infinity;
    }, Infinity);
    return found < 0 ? this.#pointed : found;
  }
}
