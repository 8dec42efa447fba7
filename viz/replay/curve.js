// The loss curve, which is the timeline of the training loop. A dot is a turn that was kept, and a click goes there.

import { html, mark, say, svg } from "../page/dom.js";

/**
 * @import { Pair } from "../page/story.js"
 * @import { Curve } from "./replay.js"
 */

export class LossCurve {
  #caption = html("span", { id: "turn" });

  /**
   * @param {Curve} curve
   * @param {(turn: number) => void} goTo
   */
  constructor(curve, goTo) {
    this.curve = curve;
    const lines = curve.lines.map((points) =>
      svg("polyline", { points: points.map(([x, y]) => [x, 1 - y]).join(" ") }),
    );
    this.dots = curve.kept.map(({ at: [x, y] }) => svg("circle", { cx: `${100 * x}%`, cy: `${100 * (1 - y)}%`, r: 4 }));
    /** @param {MouseEvent} event */
    const click = ({ clientX, clientY }) => {
      const distances = this.dots.map((dot) => {
        const { x, y, width, height } = dot.getBoundingClientRect();
        return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
      });
      if (distances.length) goTo(curve.kept[distances.indexOf(Math.min(...distances))].turn);
    };
    const stretched = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...lines);
    const plot = svg(
      "svg",
      { id: "curve", role: "img", "aria-label": "The loss at each turn" },
      stretched,
      ...this.dots,
    );
    this.element = html("div", { id: "curve-pane" }, this.#caption, html("div", { id: "plot", click }, plot));
  }

  /** @param {number | null} turn */
  show(turn) {
    const { count, kept } = this.curve;
    const [now, total] = [kept.find((each) => each.turn === turn), count.toLocaleString("en")];
    const number = ((turn ?? 0) + 1).toLocaleString("en");
    say(this.#caption, now ? `Turn ${number} of ${total}\nloss ${now.loss}` : `The loss over\n${total} turns`);
    this.dots.forEach((dot, at) => {
      mark(dot, { current: kept[at] === now });
    });
  }
}
