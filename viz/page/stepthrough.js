// The step-through view of one story: its buttons and keys, and what they do. The playground and the site embed it too.
// A script's replay gives it a timeline that leads through many stories, and adds panes of its own.
//
// Each action changes `state`, and then calls #show, or #open if the view has changed. A new button goes in #build,
// and its key in `press`.

import { Camera, contains, union } from "./camera.js";
import { dock } from "./docking.js";
import { button, clamp, enable, fill, html, mark, say, svg } from "./dom.js";
import { Overview } from "./overview.js";
import { aboutThePaths, aboutTheRule, hint } from "./panels.js";
import { ask } from "./practice.js";
import { areaOf, Scene } from "./scene.js";
import { Timeline } from "./timeline.js";

/**
 * @import { Aim } from "./camera.js"
 * @import { Box, Story } from "./story.js"
 *
 * @typedef {Pick<Timeline, "end" | "at" | "caption" | "questionNear" | "ofTheGraphAt">} AnyTimeline
 *
 * @typedef {object} State  all that is needed to show the same thing again, as after a reload
 * @property {number} time  as timeline.js counts it
 * @property {number} view  the index of the view that is open
 * @property {Record<number, {aim: Aim, isZoomed: boolean}>} places  where the camera was left in each view
 * @property {number | null} selected  a node, which stays selected from view to view
 * @property {boolean} isPractising
 * @property {number} shown  how many of this step's gradients practice has revealed
 */

const READABLE = 0.93; // at this scale the smallest text is 11 pixels
const PAN = 90; // pixels for each press of a key
const STEPPING_KEYS = ["ArrowLeft", "ArrowRight", "Home", "End"];

export class StepThrough {
  /** @type {number | undefined} */
  #timer;
  /** @type {SVGRectElement[]} */
  #miniatures = [];

  /**
   * @param {HTMLElement} parent  must be on the page already, so that it has a size
   * @param {Story | AnyTimeline} subject
   * @param {Partial<State>} state
   * @param {(state: State, isAnotherView: boolean) => void} changed
   */
  constructor(parent, subject, state = {}, changed = () => {}) {
    /** @type {AnyTimeline} */
    this.timeline = "nodes" in subject ? new Timeline(subject) : subject;
    this.changed = changed;
    /** @type {State} */
    this.state = { time: 0, view: 0, places: {}, selected: null, isPractising: false, shown: 0, ...state };
    this.parts = this.#build();
    this.element = this.parts.root;
    parent.append(this.element);
    /** @type {Camera} */
    this.camera = new Camera(this.parts.canvas, this.parts.world, (wasZoomedByHand) => this.#moved(wasZoomedByHand));
    this.overview = new Overview(this.camera);
    this.parts.stage.append(this.overview.element);
    this.scene = this.#drawScene();
    this.#aimAtTheView();
    this.#show();
  }

  /** The story of the graph that is shown. */
  get story() {
    return this.timeline.ofTheGraphAt(this.state.time).story;
  }

  /** @param {State} state */
  restore(state) {
    this.pause();
    this.state = state;
    this.#open(state.view, false);
  }

  /**
   * Shows another story at the same step. If only its numbers differ, the view and the camera stay as they are.
   * @param {Story} story
   */
  setStory(story) {
    this.#leave(this.story, story);
    this.timeline = new Timeline(story);
    this.parts.slider.max = String(this.timeline.end);
    Object.assign(this.state, { time: Math.min(this.state.time, this.timeline.end), shown: 0 });
    this.#open(this.state.view, false);
  }

  /**
   * Forgets the view, the cameras and the selection, unless the next story has the same shape.
   * @param {Story} story
   * @param {Story} next
   */
  #leave(story, next) {
    /** @param {Story} other */
    const shapeOf = ({ nodes, views }) => JSON.stringify([views.length, nodes.map(({ operands }) => operands)]);
    if (shapeOf(story) !== shapeOf(next)) Object.assign(this.state, { view: 0, places: {}, selected: null });
  }

  /**
   * Moves the camera to the boxes of these nodes.
   * @param {number[]} nodes
   */
  reveal(nodes) {
    const boxes = this.scene.view.boxes.filter(({ members }) => members.some((member) => nodes.includes(member)));
    if (boxes.length) this.camera.reveal([union(boxes.map(areaOf)), areaOf(boxes[0])]);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = undefined;
    say(this.parts.play, "Play");
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const target = /** @type {HTMLInputElement} */ (event.target);
    const isTyping = target.matches?.("#answer") && (target.value || !STEPPING_KEYS.includes(event.key));
    const isForTheControl = isTyping || (event.key === " " && target.matches?.("button, summary"));
    if (isForTheControl || event.ctrlKey || event.metaKey || event.altKey) return;
    const { time, view, selected } = this.state;
    const canGoBack = view > 0 || selected !== null;
    /** @type {Record<string, (() => void) | false>} */
    const actions = {
      Home: () => this.stepTo(0),
      End: () => this.stepTo(this.timeline.end),
      ArrowLeft: () => (event.shiftKey ? this.camera.pan(-PAN, 0) : this.stepTo(time - 1)),
      ArrowRight: () => (event.shiftKey ? this.camera.pan(PAN, 0) : this.stepTo(time + 1)),
      ArrowUp: !target.matches?.("section") && (() => this.camera.pan(0, -PAN)),
      ArrowDown: !target.matches?.("section") && (() => this.camera.pan(0, PAN)),
      " ": () => this.#togglePlay(),
      "+": () => this.camera.zoom(1.25),
      "=": () => this.camera.zoom(1.25),
      "-": () => this.camera.zoom(0.8),
      0: () => this.#fit(),
      Escape: canGoBack && (() => (view ? this.#open(0, true) : this.select(null))),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  #build() {
    /** @param {number} change */
    const stepBy = (change) => () => this.stepTo(this.state.time + change);
    const first = button("Start", { id: "first", title: "To the start (Home)" }, stepBy(-Infinity));
    const previous = button("← Back", { id: "previous", title: "One step back (←)" }, stepBy(-1));
    const play = button("Play", { id: "play", title: "Play or pause (Space)" }, () => this.#togglePlay());
    const next = button("Next →", { id: "next", title: "One step on (→)" }, stepBy(1));
    const last = button("End", { id: "last", title: "To the end (End)" }, stepBy(Infinity));
    const practice = button("Practise", { id: "practice", title: "Work out each gradient yourself" }, () =>
      this.#togglePractice(),
    );
    const slider = html("input", { id: "slider", type: "range", min: 0, max: this.timeline.end, "aria-label": "Step" });
    slider.addEventListener("input", () => this.stepTo(Number(slider.value)));
    const [position, title] = [html("span", { id: "position" }), html("strong", { id: "view-title" })];
    const close = button("← Whole graph", { id: "close", title: "Close this neuron (Esc)" }, () => this.#open(0, true));
    const inside = html("span", { id: "inside", class: "row" }, close, title);
    const zoom = html(
      "span",
      { id: "zoom", class: "row" },
      button("+", { id: "zoom-in", "aria-label": "Zoom in", title: "Zoom in (+)" }, () => this.camera.zoom(1.25)),
      button("−", { id: "zoom-out", "aria-label": "Zoom out", title: "Zoom out (−)" }, () => this.camera.zoom(0.8)),
      button("Fit", { id: "fit", title: "Show it all (0)" }, () => this.#fit()),
    );
    const [drawing, docks] = [svg("g", { id: "scene" }), svg("g", { id: "docks", "aria-hidden": "true" })];
    const world = svg("g", {}, drawing, docks);
    const marker = { id: "tip", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 9, markerHeight: 9, orient: "auto" };
    const backwardMarker = { ...marker, id: "backward-tip", refX: 1, markerWidth: 15, markerHeight: 15 };
    const tips = [
      svg("marker", { ...marker, markerUnits: "userSpaceOnUse" }, svg("path", { d: "M0 1L8 4L0 7z" })),
      svg("marker", { ...backwardMarker, markerUnits: "userSpaceOnUse" }, svg("path", { d: "M8 1L0 4L8 7z" })),
    ];
    const click = () => this.camera.hasDragged || this.select(null);
    const canvas = svg(
      "svg",
      { id: "canvas", "aria-label": "The computation graph", click },
      svg("defs", {}, ...tips),
      world,
    );
    const stage = html("div", { class: "stage" }, canvas);
    const [rule, paths] = [html("section", { id: "rule", "aria-live": "polite" }), html("section", { id: "paths" })];
    const root = html(
      "div",
      { class: "stepthrough", tabindex: -1 },
      html("header", { class: "row" }, first, previous, play, next, last, slider, position, practice, zoom, inside),
      stage,
      html("footer", {}, rule, paths),
    );
    const controls = { first, previous, play, next, last, practice, slider, position, title, inside };
    return { root, stage, canvas, world, drawing, docks, rule, paths, ...controls };
  }

  // ---- Views ----

  /** The camera's record for the open view. */
  #place() {
    this.state.places[this.state.view] ??= { aim: this.camera.aim, isZoomed: false };
    return this.state.places[this.state.view];
  }

  #drawScene() {
    const view = this.story.views[this.state.view];
    /** @param {(box: Box) => void} action */
    const unlessDragged = (action) => (/** @type {Box} */ box) => {
      if (!this.camera.hasDragged) action(box);
      this.camera.hasDragged = false;
    };
    const scene = new Scene(this.parts.drawing, this.story.nodes, view, {
      select: unlessDragged((box) => this.select(this.state.selected === box.node ? null : box.node)),
      open: unlessDragged((box) => box.opens && this.#open(box.opens, true)),
      focus: (box) => {
        this.camera.hasDragged = false;
        this.camera.reveal([areaOf(box)]);
      },
    });
    this.#miniatures = this.overview.draw(scene.whole, view.boxes.map(areaOf));
    this.parts.inside.hidden = this.state.view === 0;
    say(this.parts.title, view.title);
    return scene;
  }

  /** Puts the camera where it was left. A view that is new opens at its start, large enough to read. */
  #aimAtTheView() {
    const known = this.state.places[this.state.view];
    if (known) return this.camera.point(known.aim);
    const { whole } = this.scene;
    const scale = clamp(this.camera.scaleFor(whole), READABLE, 1.5);
    this.camera.aim = { x: (whole.left + whole.right) / 2, y: (whole.top + whole.bottom) / 2, scale };
    const first = this.scene.around(this.timeline.ofTheGraphAt(this.state.time).innerNodes[0]).current;
    this.camera.reveal([{ ...whole, right: whole.left + 1 }, ...(first ? [areaOf(first.box)] : [])]);
    this.#follow();
  }

  /**
   * @param {number} view
   * @param {boolean} isChosen  whether the user opened it, so that the browser's Back should undo it
   */
  #open(view, isChosen) {
    const focused = document.activeElement;
    const byKeyboard = focused?.matches(":focus-visible") && focused.matches(".box, #close");
    const from = this.state.view;
    this.state.view = view;
    if (isChosen) this.changed(this.state, true);
    this.scene = this.#drawScene();
    this.#aimAtTheView();
    this.#show();
    const { boxes } = this.scene;
    const { current } = this.scene.around(this.#moment().current);
    if (current && !contains(this.camera.visible(), areaOf(current.box))) this.#follow();
    if (byKeyboard) {
      const justClosed = isChosen ? boxes.find(({ box }) => box.opens === from) : undefined;
      (justClosed ?? current ?? boxes[0]).group.focus({ preventScroll: true });
    } else if (!focused?.isConnected) {
      this.#takeTheFocus();
    }
  }

  /** Shows the whole view. This does not count as the user's zoom, so the next step is large enough to read again. */
  #fit() {
    this.#place().isZoomed = false;
    const { whole } = this.scene;
    const scale = Math.min(this.camera.scaleFor(whole), 1.5);
    this.camera.point({ x: (whole.left + whole.right) / 2, y: (whole.top + whole.bottom) / 2, scale });
  }

  /** Keeps the current step in sight with what feeds it. A zoom that the user chose stays. */
  #follow() {
    const { current, feeders } = this.scene.around(this.#moment().current);
    if (!current) return;
    const own = areaOf(current.box);
    const all = union([own, ...feeders.map(({ box }) => areaOf(box))]);
    const { scale } = this.camera.aim;
    this.camera.reveal([all, own], this.#place().isZoomed ? scale : clamp(this.camera.scaleFor(all), READABLE, scale));
  }

  /** @param {boolean} wasZoomedByHand */
  #moved(wasZoomedByHand) {
    const place = this.#place();
    place.aim = this.camera.aim;
    place.isZoomed ||= wasZoomedByHand;
    this.overview.update();
    dock(this.parts.docks, this.camera.visible(), this.scene, this.#moment().current);
    this.overview.avoid([...this.parts.world.querySelectorAll(".box.current, .feeder")]);
    this.changed(this.state, false);
  }

  // ---- Stepping ----

  #moment() {
    return this.timeline.at(this.state.time, this.state.isPractising ? this.state.shown : Infinity);
  }

  /** @param {number} time */
  #goTo(time) {
    const { state, timeline, story } = this;
    const wasAnswering = this.parts.rule.contains(document.activeElement);
    if (state.time !== clamp(time, 0, timeline.end)) state.shown = 0;
    state.time = clamp(time, 0, timeline.end);
    if (this.story !== story) {
      this.#leave(story, this.story);
      this.#open(state.view, false);
    }
    const { current, step } = this.#moment();
    if (state.time === timeline.end || (state.isPractising && step?.updates.length)) this.pause();
    if (state.view && !this.scene.around(current).current) {
      this.#open(this.story.views[0].boxes.find(({ members }) => members.includes(current ?? -1))?.opens ?? 0, false);
    }
    this.#show();
    this.#follow();
    const focused = document.activeElement;
    if (focused?.matches(".box:focus-visible"))
      this.scene.around(current).current?.group.focus({ preventScroll: true });
    if (wasAnswering) this.#takeTheFocus();
    else if (!this.#timer && !focused?.matches("#slider")) this.#focusTheAnswer();
  }

  /** @param {number} time */
  stepTo(time) {
    this.pause();
    this.#goTo(time);
  }

  #togglePlay() {
    if (this.#timer) return this.pause();
    const { end } = this.timeline;
    this.#timer = setInterval(() => this.#goTo(this.state.time + 1), end > 60 ? 400 : 1200);
    say(this.parts.play, "Pause");
    this.#goTo(this.state.time === end ? 0 : this.state.time + 1);
  }

  #togglePractice() {
    const { state, timeline } = this;
    state.isPractising = !state.isPractising;
    state.shown = 0;
    this.stepTo(state.isPractising ? timeline.questionNear(state.time) : state.time);
  }

  /** @param {number | null} node */
  select(node) {
    this.state.selected = node;
    this.#showTheGraph(); // the rule's panel is left alone, since an answer may be half typed in it
  }

  // ---- Showing one moment ----

  /** @param {boolean} wasRight  whether the student has just given a right answer */
  #show(wasRight = false) {
    const words = aboutTheRule(this.story.nodes, this.#moment());
    const praise = wasRight ? html("p", { class: "right" }, "✓ Right.") : null;
    fill(this.parts.rule, ...words.slice(0, 2), praise, this.#question(praise), ...words.slice(2));
    praise?.scrollIntoView({ block: "nearest" });
    this.#showTheGraph();
  }

  #showTheGraph() {
    const { parts, story, timeline, state } = this;
    const { time, isPractising, selected } = state;
    const moment = this.#moment();
    this.scene.show(moment, { selected, isPractising, onPaths: timeline.ofTheGraphAt(time).downstreamOf(selected) });
    this.scene.boxes.forEach(({ group }, at) => {
      mark(this.#miniatures[at], { current: group.matches(".current") });
    });
    parts.slider.value = String(time);
    for (const control of [parts.first, parts.previous]) enable(control, time > 0);
    for (const control of [parts.last, parts.next]) enable(control, time < timeline.end);
    parts.practice.setAttribute("aria-pressed", String(isPractising));
    say(parts.position, timeline.caption(time));

    const isIncomplete = selected !== null && !moment.gradientOf(selected)?.isFinal;
    const isWithheld = isPractising && isIncomplete;
    const hasAVerdict = story.verdict && selected === null && !isPractising;
    const about = aboutThePaths(story.nodes, story.views[state.view], selected, isWithheld);
    // In a replay the variables stand beside this panel, and they do not have this gradient yet.
    const isAhead = isIncomplete && !isWithheld && timeline.ofTheGraphAt(time) !== timeline;
    if (isAhead) about.unshift(hint("This looks ahead, to what a backward pass finds:"));
    fill(parts.paths, hasAVerdict ? html("p", { class: "wrong" }, story.verdict) : null, ...about);
    mark(this.element, { "has-a-selection": selected !== null });
    this.#moved(false);
  }

  /** @param {HTMLElement | null} praise */
  #question(praise) {
    const { step, shown } = this.#moment();
    const left = step?.updates.slice(shown) ?? [];
    const at = left.findIndex(({ question }) => question);
    const { operand, question } = left[at] ?? {};
    if (!question) return null;
    return ask(this.story.nodes[operand].derivative ?? "", question, left.length - at, praise, (count, wasRight) => {
      this.state.shown += at + count;
      this.#show(wasRight);
      if (!this.#focusTheAnswer()) this.parts.next.focus();
    });
  }

  /** Call this when the element that had the focus is gone, so that keys still arrive here. */
  #takeTheFocus() {
    if (!this.#focusTheAnswer()) this.element.focus({ preventScroll: true });
  }

  #focusTheAnswer() {
    const answer = this.parts.rule.querySelector("input");
    answer?.focus();
    return Boolean(answer);
  }
}
