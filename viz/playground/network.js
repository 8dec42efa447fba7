// Draws the network. Each unit shows a map of its value over the plot, and each weight is an edge.

import { button, enable, fill, html, mark, svg } from "../page/dom.js";
import { paintMap, scaleKey } from "./paint.js";
import { bytes, floats } from "./protocol.js";

/**
 * @import { Change } from "./controls.js"
 * @import { Frame, Layout, Palettes, Settings, Unit } from "./protocol.js"
 *
 * @typedef {object} Actions
 * @property {Change} change
 * @property {(parameter: number) => unknown} select
 * @property {(unit: Unit | null) => unknown} enlarge
 * @property {(edges: string) => unknown} showEdges
 */

const TOP = 50;
const TOP_WHEN_CRAMPED = 78; // a layer's buttons are then one above the other
const NAME_WIDTH = 130;

/**
 * One unit's map, or null if it has none. An input's is in the layout, and a neuron's among the frame's `maps`.
 * @param {Unit} unit
 * @param {Layout} layout
 * @param {Uint8Array} maps
 */
export function mapOf(unit, { side, isCurve }, maps) {
  const width = isCurve ? 4 * side : side;
  const size = isCurve ? width : side * side;
  if (unit.map) return { levels: bytes(unit.map), width };
  if (unit.probe == null) return null;
  return { levels: maps.subarray(unit.probe * size, (unit.probe + 1) * size), width };
}

export class Network {
  /** @type {{unit: Unit, element: HTMLElement, canvas: HTMLCanvasElement, bias: HTMLElement}[]} */
  #units = [];
  /** @type {{parameter: number | null, group: SVGGElement, line: SVGPathElement}[]} */
  #edges = [];
  /** @type {HTMLElement[]} */
  #headings = [];
  /** @type {Layout | undefined} */
  #layout;

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.lines = svg("svg", { class: "edges", "aria-hidden": "true" });
    this.board = html("div", { class: "board" });
    this.layers = html("span", { class: "row", "data-group": "layers" });
    this.modes = ["weights", "gradients"].map((mode) =>
      button(mode, { id: `show-${mode}` }, () => actions.showEdges(mode)),
    );
    const help =
      "A weight's gradient says how the loss changes as the weight grows. Training moves each weight the other way.";
    const modes = html(
      "span",
      { class: "row joined", "data-group": "gradients", "data-help": help },
      html("span", {}, "Edges: "),
      ...this.modes,
    );
    const header = html(
      "div",
      { class: "row heading" },
      html("h2", {}, "Network"),
      this.layers,
      modes,
      scaleKey("negative", "positive"),
    );
    this.element = html("section", { id: "network" }, header, this.board);
    new ResizeObserver(() => this.#arrange()).observe(this.board);
  }

  /**
   * @param {Layout} layout
   * @param {Settings} settings
   * @param {Palettes} palettes
   * @param {boolean} hasFixedFeatures
   */
  build(layout, settings, palettes, hasFixedFeatures) {
    const focused = this.element.contains(document.activeElement) ? document.activeElement?.id : "";
    this.#layout = layout;
    this.#units = layout.units.map((unit) => this.#unit(unit, hasFixedFeatures || layout.choices.hasItsOwnModel));
    for (const { unit, canvas } of this.#units) {
      const map = unit.map && mapOf(unit, layout, new Uint8Array());
      if (map) paintMap(canvas, map.levels, map.width, palettes.signs);
    }
    this.#edges = layout.edges.map(([, , parameter]) => {
      const line = svg("path", { class: "line" });
      const click = () => parameter !== null && this.actions.select(parameter);
      const help =
        parameter !== null && `${layout.parameters[parameter]}: click to see the loss along this weight, or to set it.`;
      return {
        parameter,
        line,
        group: svg("g", { class: "edge", "data-help": help, click }, svg("path", { class: "halo" }), line),
      };
    });
    this.#headings = layout.sizes.map((_, column) => this.#heading(column, layout, settings));
    this.#buildLayerButtons(layout, settings);
    fill(this.lines, ...this.#edges.map(({ group }) => group));
    const inColumn = (/** @type {number} */ at) =>
      this.#units.flatMap(({ unit, element }) => (unit.column === at ? [element] : []));
    fill(this.board, this.lines, ...this.#headings.flatMap((heading, column) => [heading, ...inColumn(column)]));
    this.#arrange();
    if (focused) (document.getElementById(focused) ?? document.getElementById("more-layers"))?.focus();
  }

  /**
   * @param {Frame} frame
   * @param {Palettes} palettes
   * @param {string} mode  what the edges show
   * @param {number | null} selected
   */
  show(frame, palettes, mode, selected) {
    if (!this.#layout) return;
    const [maps, strengths] = [bytes(frame.maps), floats(mode === "gradients" ? frame.gradient : frame.weights)];
    /** @type {(strength: number) => string} */
    const colour = (strength) =>
      palettes.signs[127 + Math.round(Math.sign(strength) * (40 + 87 * Math.abs(strength) ** 0.5))];
    for (const { unit, canvas, bias, element } of this.#units) {
      const map = !unit.map && mapOf(unit, this.#layout, maps);
      if (map) paintMap(canvas, map.levels, map.width, palettes.signs);
      if (unit.bias != null) bias.style.background = palettes.signs[127 + Math.round(127 * strengths[unit.bias])];
      mark(element, { selected: unit.bias != null && unit.bias === selected });
    }
    const widest = this.#edges.length > 150 ? 3.5 : 6;
    for (const { parameter, line, group } of this.#edges) {
      if (parameter === null) continue;
      line.setAttribute("stroke", strengths[parameter] ? colour(strengths[parameter]) : "#ddd");
      line.setAttribute("stroke-width", (0.7 + widest * Math.abs(strengths[parameter])).toFixed(1));
      mark(group, { selected: parameter === selected });
    }
    for (const choice of this.modes) choice.setAttribute("aria-pressed", String(choice.textContent === mode));
  }

  /**
   * @param {Unit} unit
   * @param {boolean} hasFixedFeatures
   */
  #unit(unit, hasFixedFeatures) {
    const { feature, name, column } = unit;
    const isASwitch = Boolean(feature) && !hasFixedFeatures;
    const act = () => {
      if (isASwitch)
        this.actions.change(({ features }) => ({
          features: features.includes(String(feature))
            ? features.filter((each) => each !== feature)
            : [...features, feature],
        }));
      else if (unit.bias != null) this.actions.select(unit.bias);
    };
    const help = isASwitch
      ? `Click to switch the input ${name} ${unit.isOn ? "off" : "on"}.`
      : `${name}: its map shows what it puts out for each point of the plot.${unit.bias == null ? "" : " Click for its bias."}`;
    const [enlarge, shrink] = [() => this.actions.enlarge(unit), () => this.actions.enlarge(null)];
    const events = { pointerenter: enlarge, pointerleave: shrink, blur: shrink };
    const roles = isASwitch ? { id: `feature-${feature}`, role: "switch", "aria-checked": String(unit.isOn) } : {};
    const element = button("", { class: "unit", "aria-label": name, "data-help": help, ...roles, ...events }, act);
    element.addEventListener("focus", () => element.matches(":focus-visible") && enlarge());
    const [canvas, bias] = [html("canvas", { width: 1, height: 1 }), html("i", { class: "bias" })];
    fill(element, canvas, column === 0 && html("span", { class: "name" }, name), unit.bias != null && bias);
    mark(element, { off: unit.isOn === false });
    element.hidden = unit.isOn === false && !isASwitch;
    return { unit, element, canvas, bias };
  }

  /**
   * Buttons for one less and one more of something.
   * @param {string} name
   * @param {string} what
   * @param {number[]} shown  the hidden layers
   * @param {(layers: number[], change: number) => number[] | false} changed  false if that is not allowed
   */
  #stepper(name, what, shown, changed) {
    return [-1, 1].map((change, at) => {
      const attributes = {
        id: `${at ? "more" : "fewer"}-${name}`,
        class: "small",
        "aria-label": `${at ? "Add" : "Remove"} ${what}`,
      };
      const made = button(at ? "+" : "−", attributes, () =>
        this.actions.change(({ layers }) => ({ layers: changed(layers, change) || layers })),
      );
      enable(made, Boolean(changed(shown, change)));
      return made;
    });
  }

  /**
   * @param {Layout} layout
   * @param {Settings} settings
   */
  #buildLayerButtons({ choices, columnsLeftOut }, { layers }) {
    if (choices.hasItsOwnModel)
      return fill(this.layers, columnsLeftOut > 0 && `${columnsLeftOut} more layers are not drawn.`);
    const buttons = this.#stepper("layers", "a hidden layer", layers, (sizes, change) =>
      change < 0
        ? sizes.length > 0 && sizes.slice(0, -1)
        : sizes.length < choices.mostLayers && [...sizes, sizes.at(-1) ?? 4],
    );
    fill(this.layers, ...buttons, `${layers.length} hidden layer${layers.length === 1 ? "" : "s"}`);
  }

  /**
   * @param {number} column
   * @param {Layout} layout
   * @param {Settings} settings
   */
  #heading(column, { sizes, choices, units, columnsLeftOut }, { layers }) {
    const [size, drawn] = [sizes[column], units.filter((unit) => unit.column === column && unit.isOn !== false).length];
    let noun = "neuron";
    if (column === 0) noun = "input";
    else if (column === sizes.length - 1 && !columnsLeftOut) noun = "output";
    const count = `${drawn < size ? `${drawn} of ` : ""}${size}`;
    const canBeResized = !choices.hasItsOwnModel && column > 0 && column <= layers.length;
    /** @type {(sizes: number[], change: number) => number[] | false} */
    const resized = (sizes, change) => {
      const wanted = sizes[column - 1] + change;
      return wanted > 0 && wanted <= choices.mostNeurons && sizes.with(column - 1, wanted);
    };
    const buttons = canBeResized
      ? this.#stepper(`neurons-${column}`, `a neuron in layer${column - 1}`, layers, resized)
      : [];
    return html(
      "div",
      { class: "column" },
      html("span", { class: "row", "data-group": "layers" }, ...buttons),
      html(
        "span",
        {},
        noun === "neuron" && html("span", { class: "layer-name" }, `layer${column - 1}: `),
        count,
        html("span", { class: "noun" }, ` ${noun}${size === 1 ? "" : "s"}`),
      ),
    );
  }

  #arrange() {
    const layout = this.#layout;
    if (!layout) return;
    const { clientWidth: width, clientHeight: height } = this.board;
    const columns = layout.sizes.map((_, column) =>
      this.#units.filter(({ unit, element }) => unit.column === column && !element.hidden),
    );
    const isCramped = width < 76 * columns.length;
    const top = isCramped ? TOP_WHEN_CRAMPED : TOP;
    const pitch = Math.min((height - top - 4) / Math.max(...columns.map(({ length }) => length)), 64);
    const size = Math.floor(Math.min(pitch * 0.84, (0.42 * width) / columns.length));
    mark(this.board, { narrow: width < 140 * columns.length, cramped: isCramped });
    const longest = Math.max(...columns[0].map(({ unit }) => unit.name.length));
    const names = Math.min(12 + 7 * longest, NAME_WIDTH, width / 4);
    const [first, last] = [names + size / 2, width - (isCramped ? 20 : 40)];
    /** @type {Map<Unit, number[]>} */
    const centres = new Map();
    columns.forEach((members, column) => {
      const x = first + ((last - first) * column) / Math.max(columns.length - 1, 1);
      this.#headings[column].style.left = `${x}px`;
      members.forEach(({ unit, element }, row) => {
        const y = top + (height - top) / 2 + pitch * (row - (members.length - 1) / 2);
        centres.set(unit, [x, y]);
        element.style.cssText = `left:${x - size / 2}px;top:${y - size / 2}px;width:${size}px;height:${size}px;--names:${names - 6}px`;
      });
    });
    layout.edges.forEach(([source, target], at) => {
      const [[x0, y0], [x1, y1]] = [source, target].map((end) => centres.get(layout.units[end]) ?? [0, 0]);
      const middle = (x0 + x1) / 2;
      for (const path of this.#edges[at].group.children) {
        path.setAttribute("d", `M${x0 + size / 2},${y0} C${middle},${y0} ${middle},${y1} ${x1 - size / 2},${y1}`);
      }
    });
  }
}
