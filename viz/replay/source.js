// The source pane: the script's text, with the line that is running, the line that made a node, and the mistakes.

import { button, fill, html, mark, say } from "../page/dom.js";
import { covers } from "./replay.js";

/**
 * @import { File, Mistake, Place } from "./replay.js"
 * @typedef {{running: Place | null, origin: Place | null, chosen: Place | null, isAnError: boolean, tag: string}} Marks
 */

export class SourcePane {
  #name = html("span", { id: "file-name" });
  #text = html("div", { id: "source", tabindex: 0, "aria-label": "The script" });
  #tag = html("span", { class: "tag" });
  #file = -1;
  /** @type {HTMLElement[]} */
  #rows = [];
  #lastMarks = "";

  /**
   * @param {File[]} files
   * @param {Mistake[]} mistakes
   * @param {{choose: (file: number, line: number) => void, runTo: (file: number, line: number) => void}} actions
   */
  constructor(files, mistakes, actions) {
    this.files = files;
    this.mistakes = mistakes;
    this.actions = actions;
    let next = 0;
    const showAMistake = () => {
      const [file, line] = mistakes[next++ % mistakes.length].place;
      actions.runTo(file, line);
    };
    const count = mistakes.length === 1 ? "1 mistake" : `${mistakes.length} mistakes`;
    const alarm = mistakes.length > 0 && button(`⚠ ${count}`, { id: "mistakes", title: "Go there" }, showAMistake);
    this.heading = html("div", { class: "row pane-heading" }, this.#name, alarm);
    this.element = html("div", { id: "source-pane" }, this.heading, this.#text);
  }

  /** @param {Marks} marks */
  show(marks) {
    const { running, origin, chosen, isAnError, tag } = marks;
    if (JSON.stringify(marks) === this.#lastMarks) return; // or a pan of the graph would undo the reader's scrolling
    this.#lastMarks = JSON.stringify(marks);
    const file = (chosen ?? origin ?? running)?.[0] ?? 0;
    if (file !== this.#file) this.#open(file);
    this.#rows.forEach((row, at) => {
      const isRunning = covers(running, file, at + 1);
      mark(row, {
        running: isRunning,
        failed: isRunning && isAnError,
        origin: covers(origin, file, at + 1),
        chosen: covers(chosen, file, at + 1),
      });
    });
    say(this.#tag, tag);
    if (origin?.[0] === file) this.#rows[origin[1] - 1]?.lastElementChild?.append(this.#tag);
    else this.#tag.remove();
    for (const place of chosen ? [] : [running, origin]) {
      if (place?.[0] !== file) continue;
      const after = this.#rows[place[2] - 1]?.nextElementSibling;
      if (after?.matches(".mistake")) this.#reveal(after);
      this.#reveal(this.#rows[place[1] - 1]);
    }
  }

  /**
   * Scrolls this pane alone. `scrollIntoView` would move the page around it too.
   * @param {Element | undefined} row
   */
  #reveal(row) {
    if (!row) return;
    const [pane, { top, bottom }] = [this.#text.getBoundingClientRect(), row.getBoundingClientRect()];
    const margin = Math.max(Math.min(44, (pane.height - (bottom - top)) / 2), 0);
    if (top < pane.top + margin) this.#text.scrollTop += top - pane.top - margin;
    else if (bottom > pane.bottom - margin) this.#text.scrollTop += bottom - pane.bottom + margin;
  }

  /** @param {number} file */
  #open(file) {
    const { name, lines } = this.files[file];
    this.#file = file;
    say(this.#name, name);
    this.#rows = lines.map((pieces, at) =>
      html(
        "div",
        { class: "source-line", click: () => getSelection()?.isCollapsed && this.actions.choose(file, at + 1) },
        html(
          "span",
          {
            class: "line-number",
            title: "Run to this line",
            /** @param {MouseEvent} event */
            click: (event) => {
              event.stopPropagation();
              this.actions.runTo(file, at + 1);
            },
          },
          String(at + 1),
        ),
        html("span", {}, html("code", {}, ...pieces.map(([text, colour]) => html("span", { class: colour }, text)))),
      ),
    );
    fill(this.#text, ...this.#rows);
    for (const { place, title, text } of this.mistakes.filter(({ place }) => place[0] === file)) {
      this.#rows[place[2] - 1]?.after(html("p", { class: "mistake" }, html("strong", {}, `⚠ ${title}. `), text));
    }
  }
}
