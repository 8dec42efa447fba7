// Draws one view's boxes and arrows, and updates their text and colours from step to step.

import { fill, mark, say, svg } from "./dom.js";
import { NOT_YET } from "./story.js";

/**
 * @import { Area } from "./camera.js"
 * @import { Arrow, Box, Node, View } from "./story.js"
 * @import { Moment } from "./timeline.js"
 * @typedef {{box: Box, group: SVGGElement, number: SVGTextElement, gradient: SVGTextElement}} DrawnBox
 * @typedef {{select: (box: Box) => void, open: (box: Box) => void, focus: (box: Box) => void}} Actions
 */

/**
 * The area that a box and its heading take up.
 * @param {Box} box
 * @returns {Area}
 */
export function areaOf({ centre: [x, y], size: [width, height], heading }) {
  return {
    left: x - width / 2,
    top: y - height / 2 - (heading ? 20 : 0),
    right: x + width / 2,
    bottom: y + height / 2,
  };
}

/**
 * @param {Box} box
 * @param {Actions} actions
 * @returns {DrawnBox}
 */
function drawBox(box, actions) {
  const [width, height] = box.size;
  const [left, right] = [-width / 2, width / 2];
  const divide = right - box.gradientWidth;
  const places = box.isSlim
    ? [left + 7, divide - 7, divide].map((x) => ({ x, y: 4 }))
    : [-13, 4, 21].map((y) => ({ y }));
  const number = svg("text", { class: "number", ...places[1] });
  const gradient = svg("text", { class: "gradient", ...places[2] });
  const corner = box.isSlim ? [right, 0] : [right - 3, 3 - height / 2];
  /** @type {SVGGElement} */
  const group = svg(
    "g",
    {
      class: `box ${box.role} ${box.isSlim ? "slim" : "tall"}`,
      transform: `translate(${box.centre})`,
      tabindex: 0,
      role: "button",
      /** @param {MouseEvent & {target: Element}} event */
      click: (event) => {
        event.stopPropagation();
        if (event.target.closest(".opener")) actions.open(box);
        else actions.select(box);
      },
      dblclick: () => actions.open(box),
      focus: () => group.matches(":focus-visible") && actions.focus(box),
      /** @param {KeyboardEvent} event */
      keydown: (event) => {
        if (event.key !== " " && event.key !== "Enter") return;
        event.preventDefault();
        event.stopPropagation();
        if (event.key === "Enter" && box.opens) actions.open(box);
        else actions.select(box);
      },
    },
    box.isSlim && svg("title", {}, box.fullTitle),
    box.heading && svg("text", { class: "heading", x: left + 2, y: -height / 2 - 6 }, box.heading),
    svg("rect", { x: left, y: -height / 2, width, height, rx: box.isSlim ? 6 : 9 }),
    svg("text", { class: "title", ...places[0] }, box.title),
    number,
    gradient,
    box.opens !== null &&
      svg(
        "g",
        { class: "opener", transform: `translate(${corner})` },
        svg("circle", { r: 9 }),
        svg("text", { y: 4 }, "+"),
      ),
  );
  return { box, group, number, gradient };
}

/** @param {Arrow} arrow */
function drawArrow(arrow) {
  const group = svg("g", { class: arrow.weight ? "arrow weight" : "arrow" }, svg("path", { d: arrow.path }));
  if (arrow.weight) {
    group.style.setProperty("--colour", arrow.weight[0]);
    group.style.setProperty("--solid", arrow.weight[0].slice(0, 7));
    group.style.setProperty("--width", String(arrow.weight[1]));
  }
  const label = arrow.labelAt && svg("text", { class: "label", x: arrow.labelAt[0], y: arrow.labelAt[1] + 4 });
  return { arrow, group, label };
}

export class Scene {
  /**
   * @param {SVGGElement} layer
   * @param {Node[]} nodes
   * @param {View} view
   * @param {Actions} actions
   */
  constructor(layer, nodes, view, actions) {
    this.layer = layer;
    this.nodes = nodes;
    this.view = view;
    this.actions = actions;
    this.arrows = view.arrows.map(drawArrow);
    this.boxes = view.boxes.map((box) => drawBox(box, actions));
    this.whole = { left: -12, top: -12, right: view.size[0] + 12, bottom: view.size[1] + 12 };
    const [lines, labels] = [this.arrows.map(({ group }) => group), this.arrows.map(({ label }) => label)];
    fill(layer, ...lines, ...this.boxes.map(({ group }) => group), ...labels);
    mark(layer, { crowded: view.arrows.length > 60 });
  }

  /**
   * The box in which a node is computed, if this view has one, and the boxes whose arrows lead to that.
   * @param {number | undefined} node
   */
  around(node) {
    const at = this.view.boxes.findIndex((box) => box.isComputedHere && box.members.includes(node ?? -1));
    const sources = new Set(this.view.arrows.filter(({ target }) => target === at).map(({ source }) => source));
    return {
      current: at < 0 ? undefined : this.boxes[at],
      feeders: [...sources].map((source) => this.boxes[source]),
    };
  }

  /**
   * Sets every text and CSS class to what is known at this moment.
   * @param {Moment} moment
   * @param {{selected: number | null, onPaths: Set<number>, isPractising: boolean}} choices
   */
  show(moment, { selected, onPaths, isPractising }) {
    const { current, feeders } = this.around(moment.current);
    for (const drawn of this.boxes) {
      const { box, group } = drawn;
      const known = moment.gradientOf(box.node);
      say(drawn.number, moment.isComputed(box.node) ? moment.numberOf(box.node) : NOT_YET);
      say(drawn.gradient, moment.isBackward ? this.#gradientText(box, moment) : "");
      group.setAttribute("aria-pressed", String(box.node === selected));
      mark(group, {
        waiting: !box.members.some(moment.isComputed),
        current: drawn === current,
        "at-fault": box.isComputedHere && box.members.some((member) => this.nodes[member].isAtFault),
        feeder: feeders.includes(drawn),
        off: box.isOff && moment.isBackward && (!isPractising || Boolean(known?.isFinal)),
        "on-path": box.members.some((member) => onPaths.has(member)),
        selected: box.node === selected,
      });
    }
    for (const { arrow, group, label } of this.arrows) {
      const isCurrent =
        this.boxes[arrow.target] === current && !moment.words && (Boolean(moment.step) || !moment.isBackward);
      const isRevealed = moment.isBackward && (!isPractising || arrow.edges.every((edge) => moment.hasSent(...edge)));
      const position = arrow.edges.find(([node]) => node === moment.current)?.[1];
      const update = isRevealed ? moment.step?.updates.find((each) => each.position === position) : undefined;
      const classes = {
        waiting: !arrow.edges.some(([node]) => moment.isComputed(node)),
        current: isCurrent,
        backward: isCurrent && Boolean(moment.step?.updates.some((each) => this.#goesAlong(arrow, moment, each))),
        off: arrow.isOff && isRevealed,
        "on-path": arrow.edges.some(([node, at]) => onPaths.has(node) && onPaths.has(this.nodes[node].operands[at])),
      };
      mark(group, classes);
      if (!label) continue;
      // A weight always shows. A local derivative shows in the backward pass, and during its step as a whole product.
      if (arrow.weight) say(label, arrow.label);
      else say(label, isRevealed ? (update?.label ?? arrow.label) : "");
      mark(label, { ...classes, weight: Boolean(arrow.weight) });
    }
    mark(this.layer, { selecting: selected !== null, stepping: Boolean(current) });
  }

  /**
   * Whether an update of the current step goes back along this arrow.
   * @param {Arrow} arrow
   * @param {Moment} moment
   * @param {{position: number}} update
   */
  #goesAlong(arrow, moment, update) {
    return arrow.edges.some(([node, position]) => node === moment.current && position === update.position);
  }

  /**
   * @param {Box} box
   * @param {Moment} moment
   */
  #gradientText(box, moment) {
    const { derivative, theirGradient } = this.nodes[box.node];
    if (!derivative) return "";
    const known = moment.gradientOf(box.node);
    const isAsked = moment.step?.updates.slice(moment.shown).find(({ question }) => question)?.operand === box.node;
    const name = box.isSlim ? "∂" : `${derivative} =`;
    if (isAsked) return `${name} ?`;
    if (!known) return `${name} ${NOT_YET}`;
    const soFar = box.isSlim ? "+…" : " so far";
    const theirs = theirGradient && !box.isSlim ? `, yours ${theirGradient}` : "";
    return `${name} ${known.text}${known.isFinal ? theirs : soFar}`;
  }
}
