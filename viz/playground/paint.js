// The drawing functions that all the canvases use.

import { html } from "../page/dom.js";

// Two of the kinds of shape that `traceShape` draws.
export const CIRCLE = 1;
export const SQUARE = 2;

/** @type {WeakMap<string[], Uint32Array>} */
const asPixels = new WeakMap();
/** @type {Record<string, string>} */
const theme = {};

/**
 * Fills a canvas with a map, one pixel for each of its points. The browser smooths it as it stretches it.
 * @param {HTMLCanvasElement} canvas
 * @param {Uint8Array} levels
 * @param {number} width
 * @param {string[]} palette
 */
export function paintMap(canvas, levels, width, palette) {
  const channels = (/** @type {string} */ colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const pixels =
    asPixels.get(palette) ??
    new Uint32Array(Uint8Array.from(palette.flatMap((colour) => [...channels(colour), 255])).buffer);
  asPixels.set(palette, pixels);
  const image = new ImageData(width, levels.length / width);
  const cells = new Uint32Array(image.data.buffer);
  for (let at = 0; at < levels.length; at++) cells[at] = pixels[levels[at]];
  if (canvas.width !== image.width || canvas.height !== image.height)
    Object.assign(canvas, { width, height: image.height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/**
 * A clean canvas at the screen's own sharpness, to be drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  // Setting the size clears the canvas and resets the pen. Safari 17.0 has no `reset()`.
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px Helvetica, Arial, sans-serif";
  return { pen, width, height };
}

/**
 * A line through the points, with a gap where one is not finite.
 * @param {CanvasRenderingContext2D} pen
 * @param {number[][]} points
 * @param {string} colour
 * @param {{width?: number, dashes?: number[]}} look
 */
export function stroke(pen, points, colour, { width = 1.6, dashes = [] } = {}) {
  pen.beginPath();
  let isDown = false;
  for (const [x, y] of points) {
    const isFinitePoint = Number.isFinite(x + y);
    if (isFinitePoint && isDown) pen.lineTo(x, y);
    else if (isFinitePoint) pen.moveTo(x, y);
    isDown = isFinitePoint;
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

/**
 * Traces a class's own shape, so that colour is not all that tells the classes apart.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} kind
 * @param {number} x
 * @param {number} y
 * @param {number} size
 */
export function traceShape(pen, kind, x, y, size) {
  const [corners, turn, stretch] = [
    [3, 0, 1.35],
    [16, 0, 1],
    [4, 0.5, 1.25],
    [4, 0, 1.3],
    [3, 0.5, 1.35],
    [5, 0, 1.15],
  ][kind % 6];
  pen.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * (corner + turn)) / corners;
    pen.lineTo(x + size * stretch * Math.sin(angle), y - size * stretch * Math.cos(angle));
  }
  pen.closePath();
}

/** @param {string} name  of one of the theme's colours */
export function themeColour(name) {
  theme[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  return theme[name];
}

/**
 * A legend for the colours from negative to positive, with a word at each end.
 * @param {string} low
 * @param {string} high
 */
export function scaleKey(low, high) {
  return html("span", { class: "key" }, low, html("i", { class: "scale" }), high);
}
