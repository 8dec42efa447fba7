// The dialogs that open over the playground: one row's step-through view, the script and model, and the link.

import { button, copy, download, html } from "../page/dom.js";
import { StepThrough } from "../page/stepthrough.js";
import { HIDEABLE } from "./link.js";

/**
 * @import { Child } from "../page/dom.js"
 * @import { Story } from "../page/story.js"
 */

/**
 * @param {string} title
 * @param {string} className
 * @param {Child[]} children
 */
function open(title, className, ...children) {
  const close = button("Close", { id: "dismiss" }, () => dialog.close());
  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { class: className, "aria-label": title },
    html("div", { class: "row heading" }, html("h2", {}, title), close),
    ...children,
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.querySelector("dialog")?.close();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {{title: string, story: Story}} row */
export function stepThrough({ title, story }) {
  const body = html("div", { class: "body" });
  const dialog = open(title, "wide", body);
  const page = new StepThrough(body, story);
  dialog.addEventListener("keydown", (event) => page.press(event));
  dialog.addEventListener("close", () => page.pause());
  page.element.focus();
}

/** @param {HTMLTextAreaElement | HTMLInputElement} box */
function copyButton(box) {
  /** @type {HTMLButtonElement} */
  const made = button("Copy", {}, () => copy(box, made));
  return made;
}

/** @param {{script: string, model: string}} exported */
export function showExport({ script, model }) {
  const box = html(
    "textarea",
    { id: "script", readonly: true, wrap: "off", rows: 24, "aria-label": "The script" },
    script,
  );
  const saveScript = button("Download the script", { id: "save-script", class: "primary" }, () =>
    download("playground_run.py", script),
  );
  const saveModel = button("Download the model", { id: "save-model" }, () => download("model.json", model));
  const about =
    "The script repeats this run, with your changes along the way. The model file has the weights as they are now: open it with nn.load, and for a class of your own, give into=.";
  open(
    "Take it with you",
    "",
    html("p", {}, about),
    box,
    html("div", { class: "row" }, saveScript, copyButton(box), saveModel),
  );
}

/**
 * @param {string[]} leftOut  what the run depends on and its link lacks, in sentences
 * @param {string[]} hidden
 * @param {(hidden: string[]) => string} hide  hides these groups of controls, and returns the link
 */
export function showLink(leftOut, hidden, hide) {
  const link = html("input", { id: "link", readonly: true, value: hide(hidden), "aria-label": "The link" });
  const change = () => {
    link.value = hide(boxes.flatMap(({ checked, value }) => (checked ? [] : [value])));
  };
  /** @type {HTMLInputElement[]} */
  const boxes = Object.keys(HIDEABLE).map((value) =>
    html("input", { type: "checkbox", value, checked: !hidden.includes(value), change }),
  );
  const labels = Object.values(HIDEABLE).map((text, at) => html("label", {}, boxes[at], text));
  const isLocal = location.search.includes("token=");
  const about = `The link has the settings and the seed, and starts at epoch 0.${isLocal ? " On another computer, put the part from the # on after that playground's own address." : ""}`;
  const warning = html(
    "div",
    { id: "left-out" },
    html("b", { class: "wrong" }, "This link alone does not repeat your run."),
    html("ul", {}, ...leftOut.map((sentence) => html("li", {}, sentence))),
    html("p", {}, "The script under “Take it with you” has every change that you made."),
  );
  open(
    "Share",
    "",
    html("p", {}, about),
    leftOut.length > 0 && warning,
    html("div", { class: "row" }, link, copyButton(link)),
    html("fieldset", { class: "shown" }, html("legend", {}, "Show these controls"), ...labels),
  );
}
