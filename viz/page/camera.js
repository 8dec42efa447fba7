// Pans and zooms a scene by mouse, wheel, pinch and keys.

import { clamp } from "./dom.js";

/**
 * @typedef {{left: number, top: number, right: number, bottom: number}} Area  in the scene's own units
 * @typedef {{x: number, y: number, scale: number}} Aim  the point of the scene at the middle of the screen, and the zoom
 */

const MARGIN = 10;
const SMALLEST = 0.02;
const LARGEST = 6;

/** @param {Area[]} areas */
export function union(areas) {
  /** @param {keyof Area} side */
  const all = (side) => areas.map((area) => area[side]);
  const [left, top] = [Math.min(...all("left")), Math.min(...all("top"))];
  return { left, top, right: Math.max(...all("right")), bottom: Math.max(...all("bottom")) };
}

/**
 * @param {Area} outer
 * @param {Area} inner
 */
export function contains(outer, inner) {
  const slack = 0.5;
  const across = outer.left <= inner.left + slack && inner.right <= outer.right + slack;
  return across && outer.top <= inner.top + slack && inner.bottom <= outer.bottom + slack;
}

/**
 * Along one axis, the centre nearest to `centre` at which the window shows everything from `start` to `end`.
 * If the window is too small for that, it stays between the two.
 * @param {number} centre
 * @param {number} reach  half the window
 * @param {number} start
 * @param {number} end
 */
function centreToShow(centre, reach, start, end) {
  const limits = [end - reach, start + reach];
  return clamp(centre, Math.min(...limits), Math.max(...limits));
}

export class Camera {
  /** @type {Aim} */
  aim = { x: 0, y: 0, scale: 1 };
  /** Whether the press that has just ended was a drag, which must not count as a click. */
  hasDragged = false;
  /** @type {Map<number, DOMPoint>} */
  #pointers = new Map();

  /**
   * @param {SVGSVGElement} canvas
   * @param {SVGGElement} scene
   * @param {(wasZoomedByHand: boolean) => void} moved
   */
  constructor(canvas, scene, moved) {
    this.canvas = canvas;
    this.scene = scene;
    this.moved = moved;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.isPrimary) this.#pointers.clear();
      if (!this.#pointers.size) this.hasDragged = false;
      this.#pointers.set(event.pointerId, new DOMPoint(event.clientX, event.clientY));
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    for (const name of /** @type {const} */ (["pointerup", "pointercancel"])) {
      canvas.addEventListener(name, (event) => this.#pointers.delete(event.pointerId));
    }
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 500)), new DOMPoint(event.clientX, event.clientY));
    });
    new ResizeObserver(() => this.point(this.aim)).observe(canvas);
  }

  /**
   * Moves the camera. Every other method that moves it ends here.
   * @param {Aim} aim
   * @param {boolean} wasZoomedByHand
   */
  point(aim, wasZoomedByHand = false) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const { x, y, scale } = aim;
    this.aim = { x, y, scale };
    this.scene.setAttribute(
      "transform",
      `translate(${width / 2 - x * scale} ${height / 2 - y * scale}) scale(${scale})`,
    );
    this.moved(wasZoomedByHand);
  }

  /**
   * What is in sight, less a margin.
   * @returns {Area}
   */
  visible() {
    const [across, down] = this.#reach(this.aim.scale);
    return { left: this.aim.x - across, top: this.aim.y - down, right: this.aim.x + across, bottom: this.aim.y + down };
  }

  /**
   * The scale at which `area` just fits.
   * @param {Area} area
   */
  scaleFor(area) {
    const [across, down] = this.#reach(1);
    return Math.max(Math.min((2 * across) / (area.right - area.left), (2 * down) / (area.bottom - area.top)), SMALLEST);
  }

  /**
   * Moves as little as it can to show each area in turn, so that the last is sure to be in sight.
   * @param {Area[]} areas
   * @param {number} scale
   */
  reveal(areas, scale = this.aim.scale) {
    const [across, down] = this.#reach(scale);
    let { x, y } = this.aim;
    for (const area of areas)
      [x, y] = [centreToShow(x, across, area.left, area.right), centreToShow(y, down, area.top, area.bottom)];
    this.point({ x, y, scale });
  }

  /**
   * @param {number} right  in pixels
   * @param {number} down
   */
  pan(right, down) {
    const { x, y, scale } = this.aim;
    this.point({ x: x + right / scale, y: y + down / scale, scale });
  }

  /**
   * @param {number} factor
   * @param {DOMPoint} [still]  the place on the screen that stays where it is
   */
  zoom(factor, still) {
    const frame = this.canvas.getBoundingClientRect();
    const offset = still ? [still.x - frame.left - frame.width / 2, still.y - frame.top - frame.height / 2] : [0, 0];
    const scale = clamp(this.aim.scale * factor, SMALLEST, LARGEST);
    const shift = 1 / this.aim.scale - 1 / scale;
    this.point({ x: this.aim.x + offset[0] * shift, y: this.aim.y + offset[1] * shift, scale }, true);
  }

  /**
   * Half the width and half the height of what is in sight at this scale.
   * @param {number} scale
   */
  #reach(scale) {
    const { width, height } = this.canvas.getBoundingClientRect();
    return [width, height].map((length) => Math.max(length / 2 - MARGIN, 1) / scale);
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from || !event.buttons) return;
    const to = new DOMPoint(event.clientX, event.clientY);
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    this.hasDragged ||= Math.hypot(to.x - from.x, to.y - from.y) > 4 || Boolean(other);
    if (!this.hasDragged) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, to);
    const share = other ? 0.5 : 1; // the point between two fingers moves half as far as one of them
    this.pan((from.x - to.x) * share, (from.y - to.y) * share);
    if (!other) return;
    const factor = Math.hypot(to.x - other.x, to.y - other.y) / (Math.hypot(from.x - other.x, from.y - other.y) || 1);
    this.zoom(factor, new DOMPoint((to.x + other.x) / 2, (to.y + other.y) / 2));
  }
}
