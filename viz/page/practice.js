// Asks for a gradient before it is shown. Python has worked out which answers are right, and which mistakes are likely.

import { readAnswer } from "./answers.js";
import { button, html } from "./dom.js";

/** @import { Pair, Question } from "./story.js" */

/**
 * What to tell the student, or nothing if the answer is right.
 * @param {string} text
 * @param {Question} question
 */
function feedbackOn(text, question) {
  try {
    const number = readAnswer(text);
    /** @param {{range: Pair}} candidate */
    const fits = ({ range: [low, high] }) => low <= number && number <= high;
    return fits(question) ? "" : `Not yet. ${(question.mistakes.find(fits) ?? question).hint}`;
  } catch (error) {
    return /** @type {Error} */ (error).message;
  }
}

/**
 * The form that asks one question.
 * @param {string} derivative  the name of the gradient that is asked for
 * @param {Question} question
 * @param {number} left  how many questions this step still has
 * @param {HTMLElement | null} praise  the "Right" for the previous answer, which is removed if this one is wrong
 * @param {(count: number, wasRight: boolean) => void} reveal  shows the answers to the next `count` questions
 */
export function ask(derivative, question, left, praise, reveal) {
  const answer = html("input", { id: "answer", autocomplete: "off", size: 9 });
  const feedback = html("p", { id: "feedback", role: "status" });
  // This is not a <form>, because a sandboxed iframe may not submit one.
  const check = () => {
    feedback.textContent = feedbackOn(answer.value, question);
    if (!feedback.textContent) return reveal(1, true);
    praise?.remove();
    answer.focus();
    answer.select();
    feedback.scrollIntoView({ block: "nearest" });
  };
  answer.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or the same key would go on to press Next, which a right answer gives the focus
    check();
  });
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
