// The playground's page. It puts the panels together, and passes each of Python's replies to them.
// Python never sends anything unasked. During play, the page asks for a few more epochs and draws what comes back.

import { button, fill, html, say } from "../page/dom.js";
import { replaceEntry } from "../page/history.js";
import { Charts } from "./charts.js";
import { field, Menus, offer } from "./controls.js";
import { Conversation } from "./conversation.js";
import { DataPanel } from "./datapanel.js";
import { showExport, showLink, stepThrough } from "./dialogs.js";
import { Findings, Inspector } from "./inspector.js";
import { linkTo, readLink } from "./link.js";
import { Network } from "./network.js";
import { Plot } from "./plot.js";

/**
 * @import { Change, Options } from "./controls.js"
 * @import { Display } from "./link.js"
 * @import { Ask, Layout, Message, Palettes, Pipe, Reply, Settings } from "./protocol.js"
 */

/** @type {Options} */
const PACES = [
  ["3", "3 a second"],
  ["15", "15 a second"],
  ["60", "60 a second"],
  ["500", "500 a second"],
  ["full", "full speed"],
];
const GREETING = "Press Play to train. Point at anything to learn what it is.";

export class Playground {
  /** @type {Display} */
  #display = { pace: "15", edges: "weights", hide: [] };
  /** @type {{layout: Layout, palettes: Palettes, settings: Settings, reply: Reply} | undefined} from the replies so far */
  #latest;
  /** @type {Reply | undefined} what has come and is not drawn yet */
  #undrawn;
  /** The layout that the panels were built for. */
  #builtFor = "";
  /** The settings that the controls show, as JSON. Emptying it makes the next frame set them again. */
  #settingsShown = "";
  /** Counts up at each start and stop, so that an older loop of play knows to end. */
  #playCount = 0;
  #isPlaying = false;
  #unansweredChanges = 0;
  /** The click that ends the typing of a bad number must not also take away the alert that refuses it. */
  #hasUnseenRefusal = false;

  /**
   * @param {HTMLElement} parent
   * @param {Pipe} pipe
   */
  constructor(parent, pipe) {
    this.pipe = pipe;
    /** @type {Conversation} */
    this.conversation = new Conversation(pipe, this.#onReply.bind(this), (trouble, isLost) => {
      if (isLost) this.#pause();
      this.#alert(trouble, isLost ? "Try again" : "");
    });
    /** @type {Ask} */
    const ask = (message) => this.conversation.ask(message);
    /** @type {Change} */
    const change = (changes) => this.#change(changes);
    const pause = () => this.#pause();

    this.menus = new Menus(change);
    this.data = new DataPanel(change, (file) => this.#takeFile(file));
    this.plot = new Plot((message) => {
      if (message.do === "row") pause();
      ask(message);
    });
    /** @type {Network} */
    this.network = new Network({
      change,
      select: (index) => ask({ do: "select", index }),
      enlarge: (unit) => this.plot.enlarge(unit),
      showEdges: (edges) => this.#setDisplay({ edges }),
    });
    this.charts = new Charts(ask, pause);
    this.inspector = new Inspector(ask, pause);
    this.findings = new Findings();

    this.play = button(
      "Play",
      { id: "run", class: "primary", "data-help": "Train, or pause. So does the space bar." },
      () => this.#toggle(),
    );
    /** @type {(text: string, id: string, help: string, message: Message) => HTMLElement} */
    const once = (text, id, help, message) =>
      button(text, { id, "data-help": help }, () => {
        pause();
        ask(message);
      });
    const reset = once("Reset", "reset", "Back to the first weights. For other first weights, change the seed.", {
      do: "reset",
    });
    const step = once("Step", "step", "Train for one epoch: one pass through the training rows.", {
      do: "train",
      epochs: 1,
      isLast: true,
    });
    const take = once("Take it with you", "export", "A script that repeats this run, and the model as a file.", {
      do: "export",
    });
    take.dataset.group = "export";
    const sharing = {
      id: "share-link",
      hidden: !pipe.hasLink,
      "data-group": "link",
      "data-help": "A link to these settings, with the controls that you choose.",
    };
    const link = button("Share", sharing, () => ask({ do: "share" }));
    this.epoch = html("b", { id: "epoch" }, "0");
    /** @type {HTMLSelectElement} */
    this.pace = html("select", { id: "pace", change: () => this.#setDisplay({ pace: this.pace.value }) });
    this.alert = html("div", { id: "alert", class: "row", role: "alert", hidden: true });
    this.help = html("p", { id: "help", class: "hint" }, GREETING);
    const clock = html("div", { class: "field" }, html("span", {}, "Epoch"), this.epoch);
    const pace = field("Pace", "pace", "Epochs a second. The run is the same at any pace.", this.pace);
    /** @type {HTMLElement} */
    this.element = html(
      "div",
      { id: "playground", tabindex: -1, "aria-busy": "true" },
      html("div", { class: "row transport" }, this.play, step, reset, clock, pace),
      html("div", { class: "row settings" }, ...this.menus.fields, html("span", { class: "row ends" }, take, link)),
      this.alert,
      this.data.element,
      this.network.element,
      this.plot.element,
      html("div", { class: "below" }, ...this.charts.elements, this.inspector.element, this.findings.element),
      this.help,
    );
    parent.append(this.element);
    this.#listen();
    const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    this.#open(arrival?.type !== "navigate");
  }

  /** @param {boolean} isResuming  whether a run that Python has for this tab goes before the URL's settings */
  #open(isResuming) {
    const { settings, display } = this.pipe.hasLink
      ? readLink()
      : { settings: this.#latest?.settings ?? {}, display: this.#display };
    this.#setDisplay({ pace: "15", edges: "weights", hide: [], ...display }, false);
    this.conversation.layout = "";
    this.conversation.ask({ do: "open", settings, isResuming });
  }

  /** @param {Parameters<Change>[0]} changes */
  async #change(changes) {
    const latest = () => /** @type {Settings} */ (this.#latest?.settings);
    this.#unansweredChanges++;
    await this.conversation.ask(
      typeof changes === "function"
        ? () => ({ do: "change", settings: changes(latest()) })
        : { do: "change", settings: changes },
    );
    this.#unansweredChanges--;
  }

  #listen() {
    addEventListener("hashchange", () => this.#open(false));
    addEventListener("beforeunload", (event) => {
      const hasWork = this.#latest?.reply.frame?.epoch || this.#latest?.layout.choices.table;
      if (hasWork && !this.pipe.tab) event.preventDefault(); // Python would end with the page, so the browser asks
    });
    addEventListener("keydown", (event) => {
      const target = /** @type {Element} */ (event.target);
      if (event.key !== " " || target.closest("button, input:not([type=range]), select, dialog")) return;
      event.preventDefault();
      this.#toggle();
    });
    for (const name of ["pointerdown", "keydown", "input", "drop", "hashchange"]) {
      addEventListener(name, () => {
        this.#hasUnseenRefusal = false;
      });
    }
    for (const name of ["pointerover", "focusin"]) {
      this.element.addEventListener(name, ({ target }) => {
        const help = /** @type {Element} */ (target).closest("[data-help]")?.getAttribute("data-help");
        if (help) say(this.help, help);
      });
    }
    for (const name of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(name, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        this.element.classList.toggle("dropping", name === "dragover");
        if (name === "drop") this.#takeFile(event.dataTransfer.files[0]);
      });
    }
  }

  /**
   * @param {Partial<Display>} changes
   * @param {boolean} isByHand
   */
  #setDisplay(changes, isByHand = true) {
    const display = Object.assign(this.#display, changes);
    if (!PACES.some(([pace]) => pace === display.pace)) display.pace = "15";
    if (display.edges !== "gradients" || display.hide.includes("gradients")) display.edges = "weights";
    offer(this.pace, PACES, display.pace);
    this.#settingsShown = "";
    if (isByHand && this.#latest) this.#draw(this.#latest.reply);
  }

  #link() {
    return this.#latest ? linkTo(this.#latest.settings, this.#display, this.#latest.reply.own) : location.href;
  }

  /** @param {File} file */
  #takeFile(file) {
    const most = this.#latest?.layout.choices.mostBytes ?? 0;
    if (file.size > most) return this.#alert(`${file.name}: the file is too large. The limit is ${most / 1e6} MB.`);
    const reader = new FileReader();
    reader.onload = () =>
      this.conversation.ask({ do: "table", name: file.name, content: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => this.#alert(`${file.name} could not be read. Is it a folder?`);
    this.#pause();
    reader.readAsDataURL(file);
  }

  /**
   * @param {string} text  empty to take it away
   * @param {string} remedy  what the button says that opens the session again
   */
  #alert(text, remedy = "") {
    const action = remedy ? () => this.#open(true) : () => this.#alert("");
    const sentence = text.charAt(0).toUpperCase() + text.slice(1);
    if (this.alert.textContent === sentence + (remedy || "OK")) return; // its button may be in the middle of a click
    this.alert.hidden = !text;
    fill(this.alert, html("span", {}, sentence), button(remedy || "OK", { id: "remedy" }, action));
    this.alert.scrollIntoView({ block: "nearest" }); // a notebook may show only part of the page
  }

  // ---- Playing ----

  #pause() {
    if (!this.#isPlaying) return;
    this.#isPlaying = false;
    this.#playCount++;
    say(this.play, "Play");
  }

  async #toggle() {
    if (this.#isPlaying) {
      this.#pause();
      return this.conversation.ask({ do: "look" }); // This fetches what the frames leave out during play.
    }
    const playCount = ++this.#playCount;
    this.#isPlaying = true;
    say(this.play, "Pause");
    let [due, then] = [1, performance.now()];
    for (let count = 0; playCount === this.#playCount; ) {
      const [now, pace] = [performance.now(), Number(this.#display.pace)];
      const isFull = this.#display.pace === "full";
      // The epochs that are due build up with time, but only to a tenth of a second's worth, so that play never races.
      due = isFull ? 1e9 : Math.min(due + (pace * (now - then)) / 1000, 1 + pace / 10);
      then = now;
      const epochs = Math.floor(due);
      due -= epochs;
      if (epochs)
        await this.conversation.ask({
          do: "train",
          epochs,
          seconds: this.pipe.seconds,
          isBrief: isFull && count++ % 6 > 0,
        });
      // At full speed Python trains while this frame is drawn. A tab that is hidden gets no frames, and so waits.
      if (!isFull || document.hidden) await new Promise(requestAnimationFrame);
    }
  }

  // ---- Drawing ----

  /**
   * @param {Reply} reply
   * @param {Message} message
   */
  #onReply(reply, message) {
    const trouble = reply.error ?? reply.frame?.stopped;
    if (trouble && (!reply.frame || reply.frame.stopped)) this.#pause();
    const isByHand = !["train", "look"].includes(message.do) || message.isLast;
    if (trouble || (isByHand && !this.#hasUnseenRefusal))
      this.#alert(trouble ?? "", reply.isDisplaced ? "Go on here" : "");
    if (!reply.frame) return;
    if (reply.error) this.#hasUnseenRefusal = true;
    const [layout, palettes] = [reply.layout ?? this.#latest?.layout, reply.palettes ?? this.#latest?.palettes];
    if (!layout || !palettes) return;
    this.#latest = { layout, palettes, settings: reply.settings, reply };
    if (reply.error || message.do === "change") this.#settingsShown = ""; // a control may show what is not so
    if (!this.#undrawn) this.#drawSoon();
    this.#undrawn = { parameter: this.#undrawn?.parameter, ...reply };
    if (reply.row) stepThrough(reply.row);
    if (reply.export) showExport(reply.export);
    if (reply.leftOut)
      showLink(reply.leftOut, this.#display.hide, (hide) => {
        this.#setDisplay({ hide });
        return this.#link();
      });
  }

  /** A new layout replaces controls, and one that is replaced while it is pressed never gets its click. */
  #drawSoon() {
    requestAnimationFrame(() => {
      const isNew = !this.#builtFor.startsWith(this.#latest?.layout.name ?? "");
      if (isNew && this.element.querySelector(":is(button, .edge, label:has([type=checkbox])):active"))
        this.#drawSoon();
      else if (this.#undrawn) this.#draw(this.#undrawn);
    });
  }

  /** @param {Reply} reply */
  #draw({ frame, selected, parameter, findings }) {
    this.#undrawn = undefined;
    if (!this.#latest || !frame) return;
    const { layout, palettes, settings } = this.#latest;
    const { hide, edges } = this.#display;
    if (this.#builtFor !== layout.name + hide.includes("features")) {
      this.#builtFor = layout.name + hide.includes("features");
      this.#settingsShown = "";
      this.element.removeAttribute("aria-busy");
      this.network.build(layout, settings, palettes, hide.includes("features"));
      this.plot.build(layout, palettes);
      this.charts.build(layout);
      this.inspector.build(layout);
    }
    // Controls that are ahead of Python are not put back, or the next click would build on the old state.
    // A slider display after itself, and its number should follow the drag.
    const isAhead = this.#unansweredChanges > 0 && !this.element.querySelector("[type=range]:active");
    if (!isAhead && this.#settingsShown !== JSON.stringify(settings)) {
      this.#settingsShown = JSON.stringify(settings);
      this.menus.show(settings, layout.choices);
      this.data.show(settings, layout, palettes);
      for (const part of this.element.querySelectorAll("[data-group]")) {
        part.classList.toggle("withheld", hide.includes(part.getAttribute("data-group") ?? ""));
      }
      if (this.pipe.hasLink) replaceEntry(null, this.#link());
    }
    this.plot.show(frame); // the canvases first, since they ask for their sizes
    this.charts.show(frame);
    this.network.show(frame, palettes, edges, selected);
    say(this.epoch, frame.epoch.toLocaleString("en"));
    this.inspector.show(selected, parameter, Boolean(frame.penalised));
    this.findings.show(findings);
  }
}
