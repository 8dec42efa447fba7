// The words below the graph: the rule at work, and the paths of the value that is selected.

import { html } from "./dom.js";

/**
 * @import { Node, View } from "./story.js"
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
export function aboutTheRule(nodes, { step, current, isBackward, shown }) {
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
 * @param {Node[]} nodes
 * @param {number} start
 * @param {number} first  which of its paths
 */
function path(nodes, start, first) {
  const [names, slopes] = [[nodes[start].name], /** @type {string[]} */ ([])];
  for (let [index, which] = [start, first]; nodes[index].paths.length; ) {
    const [user, earlier, slope] = nodes[index].paths[which];
    names.unshift(nodes[user].name);
    slopes.unshift(slope);
    [index, which] = [user, earlier];
  }
  const product = nodes[start].paths[first][3];
  const arithmetic = slopes.length > 1 ? `${slopes.join(" × ")} = ${product}` : slopes[0].replace(/^\((.*)\)$/, "$1");
  return html("p", { class: "path" }, `${names.join(" → ")}: `, html("span", { class: "update" }, arithmetic));
}

/**
 * @param {Node[]} nodes
 * @param {View} view
 * @param {number | null} selected
 * @param {boolean} isSecret  whether practice has yet to come to its gradient
 * @returns {HTMLElement[]}
 */
export function aboutThePaths(nodes, view, selected, isSecret) {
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
  const { name, derivative, gradient, paths, morePaths, whyZero } = nodes[selected];
  if (!derivative) return [hint(`${name} is a constant, and has no gradient.`)];
  if (isSecret) return [hint(`The paths to ${name} are listed once its gradient is complete.`)];
  return [
    html("h2", {}, `${derivative} = ${gradient}`),
    ...(whyZero ? [html("p", {}, whyZero)] : []),
    hint(paths.length ? "Multiply the slopes along each path, and add up the paths:" : "Every path starts here."),
    ...paths.map((_, which) => path(nodes, selected, which)),
    ...(morePaths ? [hint(morePaths)] : []),
  ];
}
