// Builds elements. Text only ever goes in as a text node, so a user's label cannot become markup.

/**
 * @typedef {Node | string | null | false} Child
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes
 */

/**
 * A function among the attributes listens for the event of that name.
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces the children, leaving out those that are null or false.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A button. After a click with the mouse it gives up the focus, so that Space plays and does not press it again.
 * @param {string} text
 * @param {Attributes} attributes
 * @param {() => unknown} action
 */
export function button(text, attributes, action) {
  /** @param {MouseEvent} event */
  const click = (event) => {
    if (event.detail)
      /** @type {HTMLElement | null} */ (made.closest("[tabindex='-1']"))?.focus({ preventScroll: true });
    if (made.getAttribute("aria-disabled") !== "true") action();
  };
  const made = html("button", { type: "button", ...attributes, click }, text);
  return made;
}

/**
 * Unlike `disabled`, this lets a button keep the focus.
 * @param {Element} control
 * @param {boolean} isEnabled
 */
export function enable(control, isEnabled) {
  control.setAttribute("aria-disabled", String(!isEnabled));
}

/**
 * Turns each of these CSS classes on or off.
 * @param {Element} element
 * @param {Record<string, boolean>} classes
 */
export function mark(element, classes) {
  for (const [name, isOn] of Object.entries(classes)) element.classList.toggle(name, isOn);
}

/**
 * Sets the text of an element. Text that is already right is left alone, so a selection in it survives.
 * @param {Element} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** What Python put into the page. */
export function pageData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}

/**
 * @param {number} number
 * @param {number} low
 * @param {number} high
 */
export function clamp(number, low, high) {
  return Math.max(low, Math.min(number, high));
}

/**
 * @param {string} name
 * @param {BlobPart} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Copies what is in a box, and says so on its button. Where the clipboard is not allowed, the text is left selected.
 * @param {HTMLTextAreaElement | HTMLInputElement} box
 * @param {HTMLElement} pressed
 */
export async function copy(box, pressed) {
  box.select();
  await navigator.clipboard?.writeText(box.value).then(
    () => pressed.replaceChildren("Copied"),
    () => {},
  );
}
