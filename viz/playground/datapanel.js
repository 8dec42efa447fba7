// The panel for choosing the data: a toy set, or a table and its columns.

import { button, fill, html, say } from "../page/dom.js";
import { field, menuFor, offer, writerFor } from "./controls.js";
import { bytes, floats } from "./protocol.js";

/**
 * @import { Change } from "./controls.js"
 * @import { Layout, Palettes, Settings } from "./protocol.js"
 */

/** @type {Record<string, string>} */
const ABOUT = {
  xor: "XOR: no straight line parts the classes, so it takes a hidden layer, or the feature x₁x₂.",
  circle: "Circle: try it with no hidden layer, and the features x₁² and x₂².",
  clusters: "Clusters: one straight line will do.",
  spiral: "Spiral: the hard one. Try more features, more neurons and Adam.",
  plane: "Plane: the target is an amount, and a linear one.",
  hills: "Hills: the target is an amount, with three hills and three hollows.",
};

/**
 * @param {Palettes} palettes
 * @param {string} name
 */
function thumbnail(palettes, name) {
  const canvas = html("canvas", { width: 88, height: 88 });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const places = floats(palettes.thumbnails[name].places);
  bytes(palettes.thumbnails[name].levels).forEach((level, at) => {
    pen.fillStyle = palettes.signs[level];
    pen.fillRect(88 * places[2 * at] - 3, 88 * (1 - places[2 * at + 1]) - 3, 6, 6);
  });
  return canvas;
}

export class DataPanel {
  /**
   * @param {Change} change
   * @param {(file: File) => unknown} takeFile
   */
  constructor(change, takeFile) {
    this.change = change;
    this.toys = html("div", { class: "toys", "data-group": "data" });
    this.others = html("div", { class: "others", "data-group": "data" });
    const chooser = html("input", { id: "file", type: "file", accept: ".csv,.tsv,.txt,text/*", hidden: true });
    chooser.addEventListener("change", () => {
      if (chooser.files?.[0]) takeFile(chooser.files[0]);
      chooser.value = "";
    });
    const help =
      "A table with a header, and a row for each example. You can also drop it on the page. It stays on this computer.";
    this.open = button("Open a CSV…", { id: "open", "data-group": "data", "data-help": help }, () => chooser.click());

    this.target = menuFor("target", change);
    this.task = menuFor("task", change);
    this.columns = html("fieldset", { id: "columns", "data-group": "features" });
    this.table = html(
      "div",
      { class: "stack" },
      field("Predict", "data", "The column that the network learns.", this.target),
      field("as", "data", "Classes are names, even if they are written as numbers.", this.task),
      this.columns,
    );
    this.noise = this.#slider("noise", "Noise", 0, 50, "Moves each point at random, so that the classes overlap.");
    this.share = this.#slider(
      "share",
      "Training share",
      10,
      100,
      "The other rows are held back, to test on data that the network has never seen.",
    );
    this.seed = html("input", { id: "seed", inputmode: "numeric", size: 5 });
    this.seed.addEventListener("change", () => change({ seed: this.seed.value }));
    this.writeSeed = writerFor(this.seed);
    const another = button("New", { id: "new-seed" }, () => change({ seed: Math.floor(Math.random() * 10_000) }));
    const seed = field(
      "Seed",
      "seed",
      "It fixes the data, the first weights and the shuffles. The same seed gives the same run.",
      html("span", { class: "row" }, this.seed, another),
    );
    this.notes = html("p", { id: "notes", class: "hint" });
    this.reading = html("div", { class: "stack" });
    this.details = html(
      "details",
      { id: "reading", class: "hint", open: true },
      html("summary", {}, "How the file was read"),
      this.reading,
    );
    const parts = [
      this.toys,
      this.others,
      this.open,
      chooser,
      this.table, // above the words, whose length changes, so that no checkbox moves from under the pointer
      this.details,
      this.notes,
      this.noise.field,
      this.share.field,
      seed,
    ];
    this.element = html("section", { id: "data-panel", class: "stack" }, html("h2", {}, "Data"), ...parts);
  }

  /**
   * @param {Settings} settings
   * @param {Layout} layout
   * @param {Palettes} palettes
   */
  show(settings, { choices, notes, readingNotes }, palettes) {
    if (!this.toys.children.length) {
      for (const name of Object.keys(palettes.thumbnails)) {
        const toy = this.#choice(name, name === "xor" ? "XOR" : name);
        toy.prepend(thumbnail(palettes, name));
        this.toys.append(toy);
      }
    }
    this.toys.hidden = !choices.hasToys;
    this.open.hidden = choices.hasItsOwnModel;
    const others = choices.hasToys ? choices.data : [];
    const names = others.map((name) => (name === "table" ? (choices.table?.name ?? "") : "Your data"));
    if (this.others.textContent !== names.join(""))
      fill(this.others, ...others.map((name, at) => this.#choice(name, names[at])));
    for (const choice of this.element.querySelectorAll("[data-set]")) {
      choice.setAttribute("aria-pressed", String(choice.getAttribute("data-set") === settings.data));
    }
    this.noise.field.hidden = !(settings.data in palettes.thumbnails);
    for (const name of /** @type {const} */ (["noise", "share"])) {
      if (!this[name].slider.matches(":active")) this[name].slider.value = String(settings[name]);
      say(this[name].shown, `${this[name].slider.value}%`);
    }
    this.writeSeed(String(settings.seed));
    this.#showNotes(notes, readingNotes);
    this.table.hidden = settings.data !== "table";
    this.element.classList.toggle("has-a-table", settings.data === "table");
    if (choices.table && settings.data === "table") this.#showTable(settings, choices.table);
  }

  /**
   * @param {string[]} notes
   * @param {string[]} details  on how a file was read
   */
  #showNotes(notes, details) {
    say(this.notes, notes.join(" "));
    this.details.hidden = !details.length;
    if (this.reading.textContent !== details.join(""))
      fill(this.reading, ...details.map((detail) => html("p", {}, detail)));
  }

  /**
   * @param {Settings} settings
   * @param {{inputs: string[], targets: string[], categorical: string[]}} table
   */
  #showTable(settings, { inputs, targets, categorical }) {
    offer(
      this.target,
      targets.map((name) => [name]),
      settings.target,
    );
    offer(this.task, categorical.includes(settings.target) ? [] : [["classes"], ["amounts"]], settings.task);
    const boxes = () => [...this.columns.querySelectorAll("input")];
    const names = inputs.filter((name) => name !== settings.target);
    if (JSON.stringify(boxes().map(({ value }) => value)) !== JSON.stringify(names)) {
      const change = () => this.change({ columns: boxes().flatMap(({ checked, value }) => (checked ? [value] : [])) });
      const rows = names.map((value) =>
        html("label", { title: value }, html("input", { type: "checkbox", value, change }), value),
      );
      fill(this.columns, html("legend", {}, "from"), ...rows);
    }
    for (const box of boxes()) box.checked = settings.columns.includes(box.value);
  }

  /**
   * @param {string} data
   * @param {string} text
   */
  #choice(data, text) {
    return button(text, { "data-set": data, "data-help": ABOUT[data] }, () => this.change({ data }));
  }

  /**
   * @param {"noise" | "share"} name
   * @param {string} title
   * @param {number} min
   * @param {number} max
   * @param {string} help
   */
  #slider(name, title, min, max, help) {
    const slider = html("input", { id: name, type: "range", min, max, step: 5 });
    const shown = html("b");
    slider.addEventListener("input", () => this.change({ [name]: slider.value }));
    const made = field(`${title} `, name, help, slider);
    made.firstElementChild?.append(shown);
    return { slider, shown, field: made };
  }
}
