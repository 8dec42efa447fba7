// The two panels of text below the graph: one on the current step, and one on the paths of the selected value.

import { html } from "./dom.js";

/**
 * @import { Node, Path, View } from "./story.js"
 * @import { Moment } from "./timeline.js"
 */

/** @param {string} text */
export function hint(text) {
  return html("p", { class: "hint" }, text);
}

/**
 * @param {Node[]} nodes
 * @param {Moment} moment
 * @returns {HTMLElement[]}
 */
export function aboutTheRule(nodes, { step, current, isBackward, shown, words }) {
  if (words) return [html("h2", {}, words.title), ...words.lines.map((line) => html("p", {}, line))];
  if (current === undefined) {
    const how =
      "Step with the buttons, the slider or ← and →. Drag or press Shift and an arrow to pan; scroll or pinch to zoom.";
    return [html("h2", {}, "Only the leaves are known"), hint(how)];
  }
  const { neuron, computation, derivative } = nodes[current];
  if (isBackward && !step) {
    const seed = `${derivative} = 1: the result changes exactly as fast as itself.`;
    return [html("h2", {}, "The backward pass begins"), html("p", { class: "update" }, seed)];
  }
  const isAllShown = shown >= (step?.updates.length ?? 0);
  return [
    html("h2", {}, step?.rule ?? "forward", neuron && html("span", { class: "hint" }, ` in ${neuron}`)),
    html("p", {}, computation),
    ...(step?.note && isAllShown ? [html("p", {}, step.note)] : []),
    ...(step?.updates.slice(0, shown) ?? []).map(({ line }) => html("p", { class: "update" }, line)),
  ];
}

/**
 * One path from the result to a node: the chain rule in letters, `∂L/∂p · ∂p/∂w`, and then `L → p → w: 6 × 2 = 12`.
 * @param {Node[]} nodes
 * @param {number} node
 * @param {Path} last  the path's last edge, which points to the one before it
 * @param {string} lead  what stands before the letters
 */
function pathTo(nodes, node, last, lead) {
  const names = [nodes[node].name];
  const factors = [];
  const letters = [];
  for (let edge = last, operand = node; edge; ) {
    const [user, continues, localDerivative] = edge;
    letters.unshift(`${nodes[user].symbol}/${nodes[operand].symbol}`);
    operand = user;
    names.unshift(nodes[user].name);
    factors.unshift(localDerivative);
    edge = nodes[user].paths[continues]; // the result has no paths, so this ends there
  }
  const [, , , product] = last;
  const arithmetic =
    factors.length > 1 ? `${factors.join(" × ")} = ${product}` : factors[0].replace(/^\((.*)\)$/, "$1");
  return [
    html("p", { class: "chain" }, lead, ...letters.flatMap((each, at) => [at ? " · " : " ", html("span", {}, each)])),
    html("p", { class: "path" }, `${names.join(" → ")}: `, html("span", { class: "update" }, arithmetic)),
  ];
}

/**
 * @param {Node[]} nodes
 * @param {View} view
 * @param {number | null} selected
 * @param {boolean} isWithheld  whether practice has yet to ask for its gradient
 * @returns {HTMLElement[]}
 */
export function aboutThePaths(nodes, view, selected, isWithheld) {
  if (!nodes.length) return [];
  if (selected === null) {
    const opening = view.boxes.some((box) => box.opens) ? " Click + or press Enter to open a neuron." : "";
    const slim = view.boxes.some((box) => box.isSlim)
      ? ["A one-line box has a name, a number and, after ∂, its gradient."]
      : [];
    return [
      ...view.notes.toReversed(),
      ...slim,
      `Click a value to see every path by which its gradient arrives.${opening}`,
    ].map(hint);
  }
  const { name, derivative, gradient, theirGradient, paths, morePaths, whyZero } = nodes[selected];
  if (!derivative) return [hint(`${name} is a constant, and has no gradient.`)];
  if (isWithheld) return [hint(`The paths to ${name} are listed once its gradient is complete.`)];
  return [
    html("h2", {}, `${derivative} = ${gradient}`),
    ...(theirGradient ? [html("p", { class: "wrong" }, `Yours is ${theirGradient}.`)] : []),
    ...(whyZero ? [html("p", {}, whyZero)] : []),
    hint(
      paths.length
        ? "Multiply the local derivatives along each path, and add up the paths:"
        : "Every path starts here.",
    ),
    ...paths.flatMap((path, at) => pathTo(nodes, selected, path, at ? "+" : `${derivative} =`)),
    ...(morePaths ? [hint(morePaths)] : []),
  ];
}
