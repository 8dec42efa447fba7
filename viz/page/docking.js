// Keeps a step's operands in sight. One that is off the screen is docked: a copy of its box stands at the screen's edge.

import { contains } from "./camera.js";
import { clamp, fill, mark, svg } from "./dom.js";
import { areaOf } from "./scene.js";

/**
 * @import { Area } from "./camera.js"
 * @import { DrawnBox, Scene } from "./scene.js"
 */

const GAP = 2;

/**
 * @param {Area} a
 * @param {Area} b
 */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom + GAP && b.top < a.bottom + GAP;
}

/**
 * The free place in sight that is nearest to where `area` really is, if there is one.
 * @param {Area} area
 * @param {Area} visible
 * @param {Area[]} taken
 */
function freePlaceNear(area, visible, taken) {
  const [width, height] = [area.right - area.left, area.bottom - area.top];
  const left = clamp(area.left, visible.left, visible.right - width);
  const nearest = clamp(area.top, visible.top, visible.bottom - height);
  const beside = taken.flatMap(({ top, bottom }) => [top - height - GAP - 0.1, bottom + GAP + 0.1]);
  return [nearest, ...beside.sort((a, b) => Math.abs(a - nearest) - Math.abs(b - nearest))]
    .map((top) => ({ left, top, right: left + width, bottom: top + height }))
    .find((place) => contains(visible, place) && !taken.some((other) => overlap(place, other)));
}

/**
 * A straight arrow from a docked copy to the current box. It looks like the real `arrow`.
 * @param {SVGGElement} arrow
 * @param {Area} from
 * @param {Area} to
 */
function arrowFromCopy(arrow, from, to) {
  const middle = (/** @type {Area} */ area) => (area.top + area.bottom) / 2;
  const isAbove = middle(from) < middle(to);
  const isBeside = from.right < to.left;
  const nearerEdge = isAbove ? to.top : to.bottom;
  const end = isBeside ? [to.left, middle(to)] : [Math.min(from.right + 30, to.right - 10), nearerEdge];
  const look = { class: arrow.getAttribute("class"), style: arrow.getAttribute("style") };
  return svg("g", look, svg("path", { d: `M${from.right},${middle(from)} L${end}` }));
}

/**
 * Fills `layer` with the copies and their arrows. There are none while the current box itself is out of sight.
 * @param {SVGGElement} layer
 * @param {Area} visible
 * @param {Scene} scene
 * @param {number | undefined} node  the node of the current step
 */
export function dock(layer, visible, scene, node) {
  const { current, feeders } = scene.around(node);
  const inSight = [...(current ? [current] : []), ...feeders].filter(({ box }) => contains(visible, areaOf(box)));
  const taken = inSight.map(({ box }) => areaOf(box));
  /** @type {Map<DrawnBox, Area>} */
  const places = new Map();
  for (const feeder of inSight[0] === current ? feeders : []) {
    const place = inSight.includes(feeder) ? undefined : freePlaceNear(areaOf(feeder.box), visible, taken);
    if (!place) continue;
    taken.push(place);
    places.set(feeder, place);
  }
  const arrows = scene.arrows.flatMap(({ arrow, group }) => {
    const [source, isCurrent] = [scene.boxes[arrow.source], scene.boxes[arrow.target] === current];
    const place = places.get(source);
    mark(group, { kept: isCurrent && !place });
    return isCurrent && place ? [arrowFromCopy(group, place, taken[0])] : [];
  });
  const copies = [...places].map(([{ box, group }, place]) => {
    const parts = [...group.children].filter((part) => !part.matches(".opener")).map((part) => part.cloneNode(true));
    const look = [...group.classList].filter((name) => name !== "box" && name !== "away").join(" ");
    const transform = `translate(${(place.left + place.right) / 2} ${place.bottom - box.size[1] / 2})`;
    /** @param {MouseEvent} event */
    const click = (event) => {
      event.stopPropagation();
      scene.actions.select(box);
    };
    return svg("g", { class: `docked ${look}`, transform, click }, ...parts);
  });
  for (const drawn of scene.boxes) mark(drawn.group, { away: places.has(drawn) });
  fill(layer, ...arrows, ...copies);
  layer.parentElement?.classList.toggle("docking", copies.length > 0);
}
