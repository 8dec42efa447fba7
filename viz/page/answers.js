// Reads a practice answer: a number, or arithmetic on numbers. What could mean two things is refused.

const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\S/gi;
const THOUSANDS_OR_DECIMALS = /(?<![\d.,])([1-9]\d{0,2}),(\d{3})(?![\d.,])/;
const UNREADABLE = "Type a number, such as −0.25, 1/4 or 1 + 2 × 3.";

/**
 * The value of `-0.25`, `−0,25`, `1/(2*3)` or `1 + (0.5)(2)`. Throws a SyntaxError whose message is for the student.
 * @param {string} text
 */
export function readAnswer(text) {
  const [unclear, before, after] = text.match(THOUSANDS_OR_DECIMALS) ?? [];
  if (unclear) throw new SyntaxError(`Is ${unclear} ${before}.${after} or ${before}${after}? Type one of those.`);
  const plain = text.replaceAll(/[−–]/g, "-").replaceAll(/[×·⋅]/g, "*").replaceAll("÷", "/").replaceAll(",", ".");
  const tokens = [...(plain.match(TOKEN) ?? [])];

  /** @param {string} symbol */
  const take = (symbol) => tokens[0] === symbol && tokens.shift();

  /** @returns {number} */
  function sum() {
    let total = product();
    while (tokens[0] === "+" || tokens[0] === "-") total += product(); // the sign goes with the next factor
    return total;
  }

  function product() {
    let total = factor();
    while (true) {
      if (take("/")) {
        total /= factor();
        if (tokens[0] === "(") throw new SyntaxError("Is a/b(c) meant as (a/b) × c or a/(b × c)? Type one of those.");
      } else if (take("*") || tokens[0] === "(") {
        total *= factor();
      } else {
        return total;
      }
    }
  }

  /** @returns {number} */
  function factor() {
    if (take("-")) return -factor();
    if (take("+")) return factor();
    if (!take("(")) return Number(tokens.shift());
    const inside = sum();
    return take(")") ? inside : NaN;
  }

  const number = sum();
  if (tokens.length || !Number.isFinite(number)) throw new SyntaxError(UNREADABLE);
  return number;
}
