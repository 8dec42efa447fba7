// Where a step's operands are out of sight, copies of them stand at the edge of the screen.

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
function berth(area, visible, taken) {
  const [width, height] = [area.right - area.left, area.bottom - area.top];
  const left = clamp(area.left, visible.left, visible.right - width);
  const wished = clamp(area.top, visible.top, visible.bottom - height);
  const beside = taken.flatMap(({ top, bottom }) => [top - height - GAP - 0.1, bottom + GAP + 0.1]);
  return [wished, ...beside.sort((a, b) => Math.abs(a - wished) - Math.abs(b - wished))]
    .map((top) => ({ left, top, right: left + width, bottom: top + height }))
    .find((place) => contains(visible, place) && !taken.some((other) => overlap(place, other)));
}

/**
 * A straight stand-in for the arrow from a docked box.
 * @param {SVGGElement} arrow
 * @param {Area} from
 * @param {Area} to
 */
function tether(arrow, from, to) {
  const middle = (/** @type {Area} */ area) => (area.top + area.bottom) / 2;
  const isAbove = middle(from) < middle(to);
  const isBeside = from.right < to.left;
  const end = isBeside
    ? [to.left, middle(to)]
    : [Math.min(from.right + 30, to.right - 10), isAbove ? to.top : to.bottom];
  const look = { class: arrow.getAttribute("class"), style: arrow.getAttribute("style") };
  return svg("g", look, svg("path", { d: `M${from.right},${middle(from)} L${end}` }));
}

/**
 * @param {SVGGElement} layer
 * @param {Area} visible
 * @param {Scene} scene
 * @param {number | undefined} node  the one at work
 */
export function dock(layer, visible, scene, node) {
  const { current, feeders } = scene.around(node);
  const inSight = [...(current ? [current] : []), ...feeders].filter(({ box }) => contains(visible, areaOf(box)));
  const taken = inSight.map(({ box }) => areaOf(box));
  /** @type {Map<DrawnBox, Area>} */
  const places = new Map();
  for (const feeder of inSight[0] === current ? feeders : []) {
    const place = inSight.includes(feeder) ? undefined : berth(areaOf(feeder.box), visible, taken);
    if (!place) continue;
    taken.push(place);
    places.set(feeder, place);
  }
  const tethers = scene.arrows.flatMap(({ arrow, group }) => {
    const [source, isCurrent] = [scene.boxes[arrow.source], scene.boxes[arrow.target] === current];
    const place = places.get(source);
    mark(group, { kept: isCurrent && !place });
    return isCurrent && place ? [tether(group, place, taken[0])] : [];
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
  fill(layer, ...tethers, ...copies);
  layer.parentElement?.classList.toggle("docking", copies.length > 0);
}
