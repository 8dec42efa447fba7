// What the site's three pages share: the navigation, the connection to Python, and the button that copies a link.

import { button, copy, html } from "../page/dom.js";
import { Python } from "./python.js";

// docs/sphinx/conf.py puts the same links above each page of the manual.
const PAGES = {
  "./": "Playground",
  "derivatives.html": "Derivatives",
  "scratchpad.html": "Scratchpad",
  "manual/course/index.html": "Course",
  "manual/index.html": "Manual",
};

/** For a field that takes mathematics, which a phone must not correct. */
export const TYPING = { autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: "false" };

const LONGEST_CLICK = 1000; // in milliseconds; the release of a press on a menu may never be reported

/** @type {Promise<unknown>} */
let click = Promise.resolve();
addEventListener("pointerdown", () => {
  click = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_CLICK);
  });
});

/** A click is lost if its target moves or is replaced between press and release. Await this before doing either. */
export function endOfClick() {
  return click;
}

/**
 * Builds the outside of a page. Returns its Python, and the empty element for its content.
 * @param {string} name  the page's name in the navigation
 */
export function frame(name) {
  const links = Object.entries(PAGES).map(([href, text]) =>
    html("a", { href, "aria-current": text === name && "page" }, text),
  );
  const licences = html("a", { href: "licences.txt", class: "small-print" }, "Licences");
  const [python, main] = [new Python(), html("main", { id: name.toLowerCase().concat("-page") })];
  document.body.append(html("nav", {}, html("strong", {}, "cleargrad"), ...links, licences), main, python.element);
  return { python, main };
}

/**
 * A button that shows a link to hand out, and copies it if the browser allows.
 * @param {() => string} link
 */
export function linkButton(link) {
  const box = html("input", { id: "link", readonly: true, hidden: true, "aria-label": "The link" });
  /** @type {HTMLButtonElement} */
  const made = button("Copy a link", { id: "share-link" }, () => {
    Object.assign(box, { hidden: false, value: link() });
    copy(box, made);
  });
  box.addEventListener("blur", async () => {
    await endOfClick();
    if (document.activeElement === box) return;
    box.hidden = true;
    made.replaceChildren("Copy a link");
  });
  return html("span", { class: "row sharing" }, box, made);
}
