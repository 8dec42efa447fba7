// Shows lines of working. Browsers do not wrap MathML, so a formula that is too wide is cut into several that can wrap.

import { fill, html } from "../page/dom.js";

/** @typedef {[formula: string, reason: string]} Line  in MathML, which Python writes with every name escaped */

const SIGNS_WIDTH = 70; // in pixels, for the signs and brackets that stay on a line with a piece
const CLOSING = /^\s*[)\]′,]/;

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function mathml(tag, ...children) {
  const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  element.append(...children);
  return element;
}

/**
 * Copies of the largest parts of `element` that are no wider than `room`, in order.
 * @param {Element} element
 * @param {number} room
 * @returns {Element[]}
 */
function piecesOf(element, room) {
  const whole = [/** @type {Element} */ (element.cloneNode(true))];
  const [first, second] = element.children;
  const inside = () => [...element.children].flatMap((child) => piecesOf(child, room));
  if (element.localName !== "math" && element.getBoundingClientRect().width <= room) return whole;
  switch (element.localName) {
    case "math":
    case "mrow":
      return inside();
    case "mfrac": {
      const rows = [first, second].map((part) => html("span", {}, ...joined(piecesOf(part, room))));
      return [html("span", { class: "fraction" }, ...rows)];
    }
    case "msup": {
      const base = piecesOf(first, room); // the exponent goes on its closing bracket
      return [...base.slice(0, -1), mathml("msup", ...base.slice(-1), second.cloneNode(true))];
    }
    case "msqrt":
      return [mathml("mo", "√("), ...inside(), mathml("mo", ")")];
    case "mtext":
      return [html("span", {}, element.textContent.replaceAll("\u00a0", " "))];
    default:
      return whole;
  }
}

/**
 * Formulas between which a line may break: never after a sign, and never before a closing bracket.
 * @param {Element[]} pieces
 */
function joined(pieces) {
  /** @type {Element[]} */
  const formulas = [];
  for (const piece of pieces) {
    const last = formulas.at(-1);
    const end = last?.lastElementChild;
    const followsASign = end?.localName === "mo" && !CLOSING.test(end.textContent);
    if (piece instanceof HTMLElement) {
      formulas.push(piece);
    } else if (last?.localName === "math" && (followsASign || CLOSING.test(piece.textContent))) {
      last.append(piece);
    } else {
      const formula = mathml("math", piece);
      formula.setAttribute("displaystyle", "true");
      formulas.push(formula);
    }
  }
  return formulas;
}

export class Working {
  element = html("div", { id: "lines" });
  /** @type {Line[]} */
  #lines = [];

  constructor() {
    addEventListener("resize", () => this.show(this.#lines));
  }

  /** @param {Line[]} lines */
  show(lines) {
    this.#lines = lines;
    const cells = lines.map((line) => line.map((innerHTML) => Object.assign(html("div"), { innerHTML })));
    fill(this.element, ...cells.map((pair) => html("div", { class: "line" }, ...pair)));
    this.element.hidden = !lines.length;
    const tooWide = cells.flat().filter((cell) => cell.scrollWidth > cell.clientWidth);
    // All are measured before any is changed, since they share their columns.
    const pieces = tooWide.map((cell) =>
      [...cell.children].flatMap((formula) => piecesOf(formula, cell.clientWidth - SIGNS_WIDTH)),
    );
    tooWide.forEach((cell, at) => {
      cell.className = "wrapped";
      fill(cell, ...joined(pieces[at]));
    });
  }
}
