// Works out what is known at each time of the two passes. For `L = w * x + b` the times are:
//
//   0     only the leaves are known
//   1, 2  the product is computed, and then L
//   3     L gets its gradient of 1, which starts the backward pass
//   4, 5  the rule of L runs, and then that of the product

/**
 * @import { Step, Story } from "./story.js"
 *
 * @typedef {object} Moment  what is known at one time
 * @property {number} time
 * @property {boolean} isBackward
 * @property {Step | undefined} step
 * @property {number | undefined} current  the node that is being computed, or whose rule is running
 * @property {number} shown  how many of the step's updates are shown; practice holds back the rest
 * @property {{title: string, lines: string[]}} [words]  what to say of a step that the story does not tell
 * @property {(node: number) => boolean} isComputed
 * @property {(node: number) => string} numberOf
 * @property {(node: number, position: number) => boolean} hasSent  whether a gradient has gone along that edge
 * @property {(node: number) => {text: string, isFinal: boolean} | undefined} gradientOf
 */

export class Timeline {
  /** @param {Story} story */
  constructor(story) {
    this.story = story;
    this.result = story.nodes.length - 1;
    this.innerNodes = story.nodes.flatMap((node, index) => (node.operands.length ? [index] : []));
    this.backwardStart = this.innerNodes.length + 1;
    this.end = this.backwardStart + story.steps.length;
    this.computedAt = new Map(this.innerNodes.map((node, order) => [node, order + 1]));
    this.sendsAt = new Map(story.steps.map((step, order) => [step.node, this.backwardStart + order + 1]));
    this.completeAt = new Map([[this.result, this.backwardStart]]);
    for (const [node, time] of this.sendsAt) {
      for (const operand of story.nodes[node].operands) this.completeAt.set(operand, time);
    }
  }

  /**
   * @param {number} time
   * @param {number} shown  how many of the step's updates to count as done
   * @returns {Moment}
   */
  at(time, shown = Infinity) {
    const { nodes, steps } = this.story;
    const step = steps[time - this.backwardStart - 1];
    const withheld = step?.updates.slice(shown) ?? [];
    const arrived = steps.slice(0, Math.max(time - this.backwardStart, 0)).flatMap(({ updates }) => updates);
    const totals = new Map(
      arrived.slice(0, arrived.length - withheld.length).map((each) => [each.operand, each.total]),
    );
    return {
      time,
      step,
      shown,
      isBackward: time >= this.backwardStart,
      current: time === this.backwardStart ? this.result : (step?.node ?? this.innerNodes[time - 1]),
      isComputed: (node) => (this.computedAt.get(node) ?? 0) <= time,
      numberOf: (node) => nodes[node].number,
      hasSent: (node, position) =>
        (this.sendsAt.get(node) ?? 0) <= time &&
        !(node === step?.node && withheld.some((each) => each.position === position)),
      gradientOf: (node) => {
        const isAsked = withheld.some(({ operand }) => operand === node);
        if ((this.completeAt.get(node) ?? Infinity) <= time && !isAsked)
          return { text: nodes[node].gradient, isFinal: true };
        const text = totals.get(node);
        return text === undefined ? undefined : { text, isFinal: false };
      },
    };
  }

  /**
   * The timeline of the graph that is shown at this time. Only a script's replay has more than one.
   * @param {number} _time
   * @returns {Timeline}
   */
  ofTheGraphAt(_time) {
    return this;
  }

  /**
   * Where practice begins: here in the middle of the backward pass, and otherwise at its first rule.
   * @param {number} time
   */
  questionNear(time) {
    return this.backwardStart < time && time < this.end ? time : this.backwardStart + 1;
  }

  /** @param {number} time */
  caption(time) {
    const isForward = time < this.backwardStart;
    const [name, number] = isForward ? ["forward", time] : ["backward", time - this.backwardStart];
    return `${name}, step ${number} of ${this.innerNodes.length}`;
  }

  /**
   * A node, and all the nodes that are computed from it.
   * @param {number | null} node
   */
  downstreamOf(node) {
    const reached = new Set(node === null ? [] : [node]);
    for (const user of this.innerNodes) {
      if (this.story.nodes[user].operands.some((operand) => reached.has(operand))) reached.add(user);
    }
    return reached;
  }
}
