// Asks for a gradient before it is shown. Python has worked out which answers are right, and which slips are likely.

import { button, html } from "./dom.js";

/** @import { Pair, Question } from "./story.js" */

/**
 * A number as people type it: `-0.25`, `−0,25`, `-1/4` or `2*3`.
 * @param {string} text
 */
function numberIn(text) {
  const plain = text
    .replaceAll(/[\s()]/g, "")
    .replaceAll(/[−–]/g, "-")
    .replaceAll(",", ".");
  const factors = plain.split(/(?=[*×/])/).map((factor) => {
    const number = Number(factor.replace(/^[*×/]/, "") || NaN);
    return factor.startsWith("/") ? 1 / number : number;
  });
  return factors.reduce((product, factor) => product * factor, 1);
}

/**
 * @param {string} derivative  what is asked for
 * @param {Question} question
 * @param {number} left  how many questions this step still has
 * @param {(count: number, wasRight: boolean) => void} reveal
 */
export function ask(derivative, question, left, reveal) {
  const answer = html("input", { id: "answer", autocomplete: "off", size: 9 });
  const feedback = html("p", { id: "feedback", role: "status" });
  // Not a form, which a sandboxed frame may not submit.
  const check = () => {
    const number = numberIn(answer.value);
    /** @param {Pair} range */
    const isIn = ([low, high]) => low <= number && number <= high;
    if (isIn(question.range)) return reveal(1, true);
    const slip = question.slips.find(({ range }) => isIn(range));
    feedback.textContent = Number.isNaN(number)
      ? "Type a number, such as −0.25 or 1/4."
      : `Not yet. ${(slip ?? question).hint}`;
    answer.focus();
    answer.select();
    feedback.scrollIntoView({ block: "nearest" });
  };
  answer.addEventListener("keydown", (event) => event.key === "Enter" && check());
  return html(
    "div",
    { class: "question" },
    html("p", {}, question.given),
    html(
      "div",
      { class: "row" },
      html("label", {}, `After this step, ${derivative} = `, answer),
      button("Check", { id: "check", class: "primary" }, check),
      button("Show me", { id: "show" }, () => reveal(1, false)),
      left > 2 && button(`Show all ${left}`, { id: "show-all" }, () => reveal(left, false)),
    ),
    feedback,
  );
}
