// What is known at each time. Time 0 is the start. Then each inner node is computed, the result gets its gradient of 1
// at the turn, and each rule runs.

/**
 * @import { Step, Story } from "./story.js"
 *
 * @typedef {object} Moment
 * @property {number} time
 * @property {boolean} isBackward
 * @property {Step | undefined} step
 * @property {number | undefined} current  the node at work
 * @property {number} shown  how many of the step's updates are given away
 * @property {(node: number) => boolean} isComputed
 * @property {(node: number, position: number) => boolean} hasSent  whether that link's turn is past
 * @property {(node: number) => {text: string, isFinal: boolean} | undefined} gradientOf
 */

export class Timeline {
  /** @param {Story} story */
  constructor(story) {
    this.story = story;
    this.result = story.nodes.length - 1;
    this.computed = story.nodes.flatMap((node, index) => (node.operands.length ? [index] : []));
    this.turn = this.computed.length + 1;
    this.end = this.turn + story.steps.length;
    this.computedAt = new Map(this.computed.map((node, order) => [node, order + 1]));
    this.sendsAt = new Map(story.steps.map((step, order) => [step.node, this.turn + order + 1]));
    this.completeAt = new Map([[this.result, this.turn]]);
    for (const [node, time] of this.sendsAt) {
      for (const operand of story.nodes[node].operands) this.completeAt.set(operand, time);
    }
  }

  /**
   * @param {number} time
   * @param {number} shown
   * @returns {Moment}
   */
  at(time, shown = Infinity) {
    const { nodes, steps } = this.story;
    const step = steps[time - this.turn - 1];
    const withheld = step?.updates.slice(shown) ?? [];
    const arrived = steps.slice(0, Math.max(time - this.turn, 0)).flatMap(({ updates }) => updates);
    const totals = new Map(
      arrived.slice(0, arrived.length - withheld.length).map((each) => [each.operand, each.total]),
    );
    return {
      time,
      step,
      shown,
      isBackward: time >= this.turn,
      current: step ? step.node : time === this.turn ? this.result : this.computed[time - 1],
      isComputed: (node) => (this.computedAt.get(node) ?? 0) <= time,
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

  /** @param {number} time */
  caption(time) {
    const isForward = time < this.turn;
    const [name, number] = isForward ? ["forward", time] : ["backward", time - this.turn];
    return `${name}, step ${number} of ${this.computed.length}`;
  }

  /**
   * A node, and all that it goes into on the way to the result.
   * @param {number | null} node
   */
  downstreamOf(node) {
    const reached = new Set(node === null ? [] : [node]);
    for (const user of this.computed) {
      if (this.story.nodes[user].operands.some((operand) => reached.has(operand))) reached.add(user);
    }
    return reached;
  }
}
