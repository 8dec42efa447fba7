// Sends messages to Python one at a time, and notices when no answer comes.

import { uniqueName } from "./letters.js";

/** @import { Message, Pipe, Reply } from "./protocol.js" */

const PATIENCE = 6000;

/**
 * A slider sends many messages, and of those that are still waiting only the newest matters.
 * @param {Message} message
 */
function topicOf(message) {
  return message.do === "seek" ? "seek" : message.do === "change" ? Object.keys(message.settings ?? {}).join() : "";
}

export class Conversation {
  /** The name of the layout that the page has, so that it is not sent again. */
  layout = "";
  #tab = uniqueName();
  /** @type {{message: Message, done: () => void}[]} */
  #waiting = [];
  #isBusy = false;

  /**
   * @param {Pipe} pipe
   * @param {(reply: Reply, message: Message) => void} heard
   * @param {(trouble: string, isLost: boolean) => void} troubled  with an empty text when the trouble is over
   */
  constructor(pipe, heard, troubled) {
    this.pipe = pipe;
    this.heard = heard;
    this.troubled = troubled;
  }

  /**
   * @param {Message} message
   * @returns {Promise<void>} kept once the reply has been heard, or has failed to come
   */
  ask(message) {
    const last = this.#waiting.at(-1);
    if (last && topicOf(message) && topicOf(last.message) === topicOf(message)) this.#waiting.pop()?.done();
    return new Promise((done) => {
      this.#waiting.push({ message, done });
      this.#next();
    });
  }

  async #next() {
    const turn = this.#isBusy ? undefined : this.#waiting.shift();
    if (!turn) return;
    this.#isBusy = true;
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.troubled(this.pipe.silence, false);
    }, PATIENCE);
    /** @type {Reply | undefined} */
    let reply;
    try {
      reply = JSON.parse(
        await this.pipe.send(JSON.stringify({ ...turn.message, tab: this.#tab, layout: this.layout })),
      );
      if (isLate) this.troubled("", false);
    } catch (error) {
      this.troubled(/** @type {Error} */ (error).message, true);
    }
    clearTimeout(timer);
    this.layout = reply?.layout?.name ?? this.layout;
    this.#isBusy = false;
    turn.done();
    if (reply) this.heard(reply, turn.message);
    this.#next();
  }
}
