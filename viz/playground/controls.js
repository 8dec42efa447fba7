// The menus along the top of the page, and the parts that all controls are made of.
// A new control gets an entry in `MENUS` here. The folder's __init__.py has the other two steps.

import { fill, html } from "../page/dom.js";

/**
 * @import { Choices, Settings } from "./protocol.js"
 * @typedef {Record<string, unknown>} Changes  new values, by the settings' names
 * @typedef {(changes: Changes | ((latest: Settings) => Changes)) => unknown} Change
 *   Asks Python to change settings. A function is given the latest ones, so that quick clicks add up.
 * @typedef {[value: string | number, text?: string][]} Options
 *
 * @typedef {object} Menu
 * @property {string} title
 * @property {string} help
 * @property {(choices: Choices) => Options} options
 * @property {string} [group]  under which a link hides it, if not under the setting's own name
 * @property {boolean} [shapesTheModel]  whether it has no say over the user's own model, and is then hidden
 */

/** @type {(values: (string | number)[]) => Options} */
const plain = (values) => values.map((value) => [value]);
/** @type {Options} */
const PENALTIES = [[0, "none"], ...plain([0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1])];
/** @type {Record<string, string>} */
const OPTIMIZER_TITLES = { sgd: "SGD", adam: "Adam", given: "your own" };

/** @type {Record<string, Menu>} Each is under the name of its setting, and they are shown in this order. */
export const MENUS = {
  lr: {
    title: "Learning rate",
    help: "How far each step goes downhill. Too small is slow, and too large overshoots.",
    options: () => plain([0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]),
  },
  optimizer: {
    title: "Optimiser",
    help: "SGD steps against the gradient. Momentum keeps some of the last step. Adam scales each weight's step.",
    options: ({ optimizers }) => optimizers.map((name) => [name, OPTIMIZER_TITLES[name]]),
  },
  batch: {
    title: "Batch",
    help: "How many rows each step looks at. An epoch is one pass through all the training rows.",
    options: () => [...plain([1, 2, 5, 10, 20, 32, 64, 128]), [0, "all rows"]],
  },
  activation: {
    title: "Activation",
    help: "The bend in each hidden neuron. With “linear”, the whole network can draw only a straight line.",
    options: ({ activations }) => plain(activations),
    shapesTheModel: true,
  },
  l1: {
    title: "L1",
    help: "Adds the weights' sizes to the loss, which drives the useless ones to 0. Biases, which are only added, are not penalised.",
    options: () => PENALTIES,
    group: "penalties",
  },
  l2: {
    title: "L2",
    help: "Adds half the weights' squares to the loss, which keeps them small and the surface smooth. Biases, which are only added, are not penalised.",
    options: () => PENALTIES,
    group: "penalties",
  },
};

/**
 * A control under its name. `help` is shown while it is pointed at or has the focus.
 * @param {string} name
 * @param {string} group  by which a teacher hides it
 * @param {string} help
 * @param {HTMLElement[]} controls
 */
export function field(name, group, help, ...controls) {
  return html("label", { class: "field", "data-group": group, "data-help": help }, html("span", {}, name), ...controls);
}

/**
 * Gives a menu its options and its choice. A choice that is not among them, as from a link, is added.
 * @param {HTMLSelectElement} menu
 * @param {Options} options
 * @param {string | number} chosen
 */
export function offer(menu, options, chosen) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen]];
  const key = JSON.stringify(all);
  if (menu.dataset.options !== key)
    fill(menu, ...all.map(([value, text]) => html("option", { value }, String(text ?? value))));
  menu.dataset.options = key;
  menu.value = String(chosen);
}

/**
 * A menu that changes the setting of this name. `offer` gives it its options.
 * @param {string} name
 * @param {Change} change
 */
export function menuFor(name, change) {
  const menu = html("select", { id: name });
  menu.addEventListener("change", () => change({ [name]: menu.value }));
  return menu;
}

/**
 * Gives a function that puts a number into the box, unless the user is in the middle of typing another there.
 * @param {HTMLInputElement} box
 * @returns {(text: string) => void}
 */
export function writerFor(box) {
  let isBeingTyped = false;
  for (const name of ["input", "change", "blur"]) {
    box.addEventListener(name, () => {
      isBeingTyped = name === "input";
    });
  }
  return (text) => {
    if (!isBeingTyped) box.value = text;
  };
}

/** The controls for `MENUS`. */
export class Menus {
  /** @param {Change} change */
  constructor(change) {
    this.menus = Object.keys(MENUS).map((name) => menuFor(name, change));
    this.fields = Object.entries(MENUS).map(([name, { title, help, group }], at) =>
      field(title, group ?? name, help, this.menus[at]),
    );
  }

  /**
   * @param {Settings} settings
   * @param {Choices} choices
   */
  show(settings, choices) {
    Object.entries(MENUS).forEach(([name, { options, shapesTheModel }], at) => {
      offer(this.menus[at], options(choices), settings[name]);
      this.fields[at].hidden = Boolean(shapesTheModel) && choices.hasItsOwnModel;
    });
  }
}
