// "Try it yourself": the student's answer, its verdict, and the working one line at a time.

import { button, html, say } from "../page/dom.js";
import { TYPING } from "./site.js";

/**
 * @import { Reply } from "./derivatives.js"
 * @import { Line, Working } from "./working.js"
 */

export class Exercise {
  /** @type {Line[]} the first is the question */
  #lines = [];
  #linesShown = 1;
  /** @type {Map<string, string>} what the student has typed for each question */
  #answers = new Map();
  #latest = 0; // counts checks and edits, so that a verdict that is out of date is dropped
  #answer = html("input", { id: "your-answer", "aria-label": "Your answer", placeholder: "your answer", ...TYPING });
  #verdict = html("p", { id: "verdict", role: "status" });
  #reveal = button("Show me a line", { id: "reveal" }, () => {
    this.#linesShown += 1;
    this.#showTheLines();
  });

  /**
   * @param {Working} working  where the lines go
   * @param {(answer: string) => Promise<Reply>} judge
   */
  constructor(working, judge) {
    this.working = working;
    this.judge = judge;
    const check = button("Check", { id: "check-answer", class: "primary" }, () => this.#check());
    const row = html("div", { class: "row" }, this.#answer, check, this.#reveal);
    this.element = html("div", { hidden: true }, row, this.#verdict);
    this.#answer.addEventListener("keydown", (event) => event.key === "Enter" && this.#check());
    this.#answer.addEventListener("input", () => {
      this.#answers.set(this.#lines[0][0], this.#answer.value);
      this.#tell("");
    });
  }

  /** @param {Line[] | undefined} lines  none to put the exercise away */
  set(lines) {
    this.element.hidden = !lines;
    if (!lines) return;
    const question = lines[0][0];
    const earlier = this.#answers.get(question);
    if (earlier && earlier !== this.#answer.value) {
      this.#answer.value = earlier;
      this.#tell("");
    }
    this.#answers.set(question, this.#answer.value);
    this.#lines = lines;
    this.#showTheLines();
  }

  /** For another question. An unfinished answer stays, since the student may only be mending the formula. */
  startAgain() {
    if (this.#verdict.matches(".right")) this.clear();
    this.#linesShown = 1;
    this.#tell("");
  }

  /** Empties the field. The answer comes back with its question. */
  clear() {
    this.#answer.value = "";
  }

  #showTheLines() {
    this.working.show(this.#lines.slice(0, this.#linesShown));
    this.#reveal.hidden = this.#linesShown >= this.#lines.length;
  }

  async #check() {
    this.#tell("…");
    const request = this.#latest;
    const { verdict, error } = await this.judge(this.#answer.value);
    if (request !== this.#latest) return;
    if (verdict?.isRight) this.#tell("✓ Right.", "right");
    else this.#tell(error ?? `Not yet. ${verdict?.hint}`, "wrong");
  }

  /** @param {string} words */
  #tell(words, look = "") {
    this.#latest += 1;
    this.#verdict.className = look;
    say(this.#verdict, words);
  }
}
