// The settings of training, and the controls that they are made of.

import { fill, html } from "../page/dom.js";

/**
 * @import { Choices, Settings } from "./protocol.js"
 * @typedef {Partial<Record<keyof Settings, unknown>>} Changes
 * @typedef {(changes: Changes | ((latest: Settings) => Changes)) => unknown} Change  with a function, quick clicks add up
 * @typedef {[value: string | number, text?: string][]} Options
 */

/** @type {(numbers: number[]) => Options} */
const plain = (numbers) => numbers.map((number) => [number]);
const RATES = plain([0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]);
/** @type {Options} */
const PENALTIES = [[0, "none"], ...plain([0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1])];
/** @type {Options} */
const BATCHES = [...plain([1, 2, 5, 10, 20, 32, 64, 128]), [0, "all rows"]];
/** @type {Record<string, string>} */
const OPTIMIZERS = { sgd: "SGD", momentum: "momentum", adam: "Adam", given: "your own" };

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
 * @param {keyof Settings} name
 * @param {Change} change
 */
export function menuFor(name, change) {
  const menu = html("select", { id: name });
  menu.addEventListener("change", () => change({ [name]: menu.value }));
  return menu;
}

/**
 * Puts a number into a box, unless the user is in the middle of typing another there.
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

export class Training {
  /** @param {Change} change */
  constructor(change) {
    const [lr, optimizer, batch, activation, l1, l2] = /** @type {const} */ ([
      "lr",
      "optimizer",
      "batch",
      "activation",
      "l1",
      "l2",
    ]).map((name) => menuFor(name, change));
    this.menus = { lr, optimizer, batch, activation, l1, l2 };
    this.fields = [
      field("Learning rate", "lr", "How far each step goes downhill. Too small is slow, and too large overshoots.", lr),
      field(
        "Optimiser",
        "optimizer",
        "SGD steps against the gradient. Momentum keeps some of the last step. Adam scales each weight's step.",
        optimizer,
      ),
      field(
        "Batch",
        "batch",
        "How many rows each step looks at. An epoch is one pass through all the training rows.",
        batch,
      ),
      field(
        "Activation",
        "activation",
        "The bend in each hidden neuron. With “linear”, the whole network can draw only a straight line.",
        activation,
      ),
      field(
        "L1",
        "penalties",
        "Adds the weights' sizes to the loss, which drives the useless ones to 0. Biases, which are only added, are not penalised.",
        l1,
      ),
      field(
        "L2",
        "penalties",
        "Adds half the weights' squares to the loss, which keeps them small and the surface smooth. Biases, which are only added, are not penalised.",
        l2,
      ),
    ];
  }

  /**
   * @param {Settings} settings
   * @param {Choices} choices
   */
  show(settings, choices) {
    const { lr, optimizer, batch, activation, l1, l2 } = this.menus;
    offer(lr, RATES, settings.lr);
    offer(
      optimizer,
      choices.optimizers.map((name) => [name, OPTIMIZERS[name]]),
      settings.optimizer,
    );
    offer(batch, BATCHES, settings.batch);
    offer(
      activation,
      choices.activations.map((name) => [name]),
      settings.activation,
    );
    offer(l1, PENALTIES, settings.l1);
    offer(l2, PENALTIES, settings.l2);
    activation.parentElement?.toggleAttribute("hidden", choices.hasItsOwnModel);
  }
}
