// The timeline of a whole script. Its time counts the replay's steps, and each step stands at some time of one story.

import { Timeline } from "../page/timeline.js";
import { covers } from "./replay.js";

/**
 * @import { Story } from "../page/story.js"
 * @import { Moment } from "../page/timeline.js"
 * @import { Replay, ReplayStep } from "./replay.js"
 */

/** @type {Story} */
const NO_STORY = {
  nodes: [],
  steps: [],
  verdict: "",
  views: [{ title: "", notes: [], size: [0, 0], boxes: [], arrows: [] }],
};

export class ScriptTimeline {
  /** @param {Replay} replay */
  constructor({ steps, graphs }) {
    this.steps = steps;
    this.end = steps.length - 1;
    const timelines = graphs.map(({ story }) => new Timeline(story ?? NO_STORY));
    const empty = new Timeline(NO_STORY);
    this.timelines = steps.map(({ graph }) => (graph === null ? empty : timelines[graph]));
  }

  /**
   * The timeline of the one graph that is shown at this time.
   * @param {number} time
   */
  ofTheGraphAt(time) {
    return this.timelines[time];
  }

  /**
   * @param {number} time
   * @param {number} shown  how many of a rule's updates to count as done
   * @returns {Moment}
   */
  at(time, shown = Infinity) {
    const { rule, node, made, hasGoneBackward, title, lines = [] } = this.steps[time];
    const timeline = this.timelines[time];
    if (rule !== undefined) return timeline.at(timeline.backwardStart + rule, shown);
    const moment = timeline.at(hasGoneBackward ? timeline.end : 0);
    const changed = this.#changedLeaves(time);
    return {
      ...moment,
      step: undefined,
      current: node,
      words: title ? { title, lines } : undefined,
      isComputed: (index) => index < made,
      numberOf: (index) => changed.get(index)?.[0] ?? moment.numberOf(index),
      gradientOf: (index) => {
        const text = changed.get(index)?.[1];
        return text === undefined ? moment.gradientOf(index) : { text, isFinal: true };
      },
    };
  }

  /**
   * The leaves that have been zeroed or updated since this graph's backward pass, with their numbers now.
   * @param {number} time
   */
  #changedLeaves(time) {
    /** @type {Map<number, [string, string]>} */
    const changed = new Map();
    for (let at = time; this.steps[at].hasGoneBackward; at--) {
      const { node, numbers } = this.steps[at];
      if (node !== undefined && numbers && !changed.has(node)) changed.set(node, numbers);
    }
    return changed;
  }

  /** @param {number} time */
  caption(time) {
    return `step ${time.toLocaleString("en")} of ${this.end.toLocaleString("en")}`;
  }

  /**
   * Where practice begins: here if a rule is running, and otherwise at the next backward pass, or the first.
   * @param {number} time
   */
  questionNear(time) {
    const next = this.steps.findIndex(({ kind }, at) => kind === "rule" && at >= time);
    const first = this.steps.findIndex(({ kind }) => kind === "rule");
    return [next, first, time].find((found) => found >= 0) ?? time;
  }

  /**
   * The end of the line that is running, or of the next if this one has ended. Backward, the end of the one before.
   * @param {number} time
   * @param {1 | -1} direction
   */
  byLine(time, direction) {
    return this.#search(time, direction, (step, at) => step.visit !== this.steps[at + 1]?.visit);
  }

  /**
   * The next step at which a turn begins, turns are left out or the loop ends. Backward, the latest such step.
   * @param {number} time
   * @param {1 | -1} direction
   */
  byTurn(time, direction) {
    return this.#search(time, direction, (step, at) => step.kind === "gap" || step.turn !== this.steps[at - 1]?.turn);
  }

  /** @param {number} turn */
  startOf(turn) {
    return this.steps.findIndex((step) => step.turn === turn);
  }

  /**
   * The next time at which this line has run or begins a backward pass, going round to the start if need be.
   * It is undefined if the line never runs.
   * @param {number} time
   * @param {number} file
   * @param {number} line
   */
  nextRunOf(time, file, line) {
    const times = this.steps.flatMap(({ place, visit, kind }, at) =>
      covers(place, file, line) && (kind === "seed" || visit !== this.steps[at + 1]?.visit) ? [at] : [],
    );
    return times.find((at) => at > time) ?? times.at(0);
  }

  /**
   * @param {number} time
   * @param {1 | -1} direction
   * @param {(step: ReplayStep, at: number) => boolean} isWanted
   */
  #search(time, direction, isWanted) {
    let at = time + direction;
    while (0 < at && at < this.end && !isWanted(this.steps[at], at)) at += direction;
    return at;
  }
}
