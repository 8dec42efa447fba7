// A small map of the whole scene, with a frame around what is in sight. It is hidden while everything is.

import { contains } from "./camera.js";
import { fill, svg } from "./dom.js";

/** @import { Area, Camera } from "./camera.js" */

const CORNERS = ["bottom right", "top right", "bottom left", "top left"];

/** @param {Area} area */
function rectangle({ left, top, right, bottom }) {
  return { x: left, y: top, width: right - left, height: bottom - top };
}

export class Overview {
  element = svg("svg", { id: "overview", class: "overview", "data-corner": CORNERS[0], "aria-hidden": "true" });
  #frame = svg("rect", { class: "frame" });
  /** @type {Area} */
  #whole = { left: 0, top: 0, right: 0, bottom: 0 };

  /** @param {Camera} camera */
  constructor(camera) {
    this.camera = camera;
    /** @param {PointerEvent} event */
    const go = (event) => {
      if (!event.buttons) return;
      this.element.setPointerCapture(event.pointerId);
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
        this.element.getScreenCTM()?.inverse(),
      );
      camera.point({ x, y, scale: camera.aim.scale });
    };
    this.element.addEventListener("pointerdown", go);
    this.element.addEventListener("pointermove", go);
  }

  /**
   * @param {Area} whole
   * @param {Area[]} parts
   * @returns {SVGRectElement[]} a rectangle for each part, which the caller may give CSS classes
   */
  draw(whole, parts) {
    const { x, y, width, height } = rectangle(whole);
    const drawn = parts.map((part) => svg("rect", rectangle(part)));
    this.#whole = whole;
    this.element.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    this.element.style.aspectRatio = String(Math.min(width / height, 6));
    fill(this.element, ...drawn, this.#frame);
    return drawn;
  }

  /**
   * If it covers any of these elements, it moves to the corner where it covers the fewest.
   * @param {Element[]} others
   */
  avoid(others) {
    const boxes = others.map((other) => other.getBoundingClientRect());
    const covered = () => {
      const { left, top, right, bottom } = this.element.getBoundingClientRect();
      return boxes.filter((box) => box.left < right && left < box.right && box.top < bottom && top < box.bottom).length;
    };
    if (!covered()) return;
    const counts = CORNERS.map((corner) => {
      this.element.dataset.corner = corner;
      return covered();
    });
    this.element.dataset.corner = CORNERS[counts.indexOf(Math.min(...counts))];
  }

  update() {
    const visible = this.camera.visible();
    this.element.style.display = contains(visible, this.#whole) ? "none" : "";
    for (const [name, value] of Object.entries(rectangle(visible))) this.#frame.setAttribute(name, String(value));
  }
}
