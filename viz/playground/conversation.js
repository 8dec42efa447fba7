// Sends messages to Python one at a time, and notices when no answer comes.

/** @import { Message, Pipe, Reply } from "./protocol.js" */

const MILLISECONDS_TO_WAIT = 6000;

/** @typedef {Message | (() => Message)} Request  a function is called in its turn, when all earlier replies are in */

/**
 * A slider sends many messages, and of those that are still waiting only the newest matters. So a message replaces
 * the one before it if both have the same topic. An empty topic is never replaced.
 * @param {Request} request
 */
function topicOf(request) {
  if (typeof request === "function") return "";
  if (request.do === "change") return Object.keys(request.settings ?? {}).join();
  return request.do === "seek" ? "seek" : "";
}

export class Conversation {
  /** The name of the layout that the page has, so that it is not sent again. */
  layout = "";
  /** @type {{request: Request, done: () => void}[]} */
  #waiting = [];
  #isBusy = false;

  /**
   * @param {Pipe} pipe
   * @param {(reply: Reply, message: Message) => void} onReply
   * @param {(trouble: string, isLost: boolean) => void} onTrouble  called with an empty text when the trouble is over
   */
  constructor(pipe, onReply, onTrouble) {
    this.pipe = pipe;
    this.onReply = onReply;
    this.onTrouble = onTrouble;
  }

  /**
   * @param {Request} request
   * @returns {Promise<void>} resolved once the reply has come, or has failed to
   */
  ask(request) {
    const last = this.#waiting.at(-1);
    if (last && topicOf(request) && topicOf(last.request) === topicOf(request)) this.#waiting.pop()?.done();
    return new Promise((done) => {
      this.#waiting.push({ request, done });
      this.#next();
    });
  }

  async #next() {
    const turn = this.#isBusy ? undefined : this.#waiting.shift();
    if (!turn) return;
    this.#isBusy = true;
    const message = typeof turn.request === "function" ? turn.request() : turn.request;
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.onTrouble(this.pipe.silence, false);
    }, MILLISECONDS_TO_WAIT);
    /** @type {Reply | undefined} */
    let reply;
    try {
      reply = JSON.parse(await this.pipe.send(JSON.stringify({ ...message, tab: this.pipe.tab, layout: this.layout })));
      if (isLate) this.onTrouble("", false);
    } catch (error) {
      this.onTrouble(/** @type {Error} */ (error).message, true);
    }
    clearTimeout(timer);
    this.layout = reply?.layout?.name ?? this.layout;
    this.#isBusy = false;
    turn.done();
    if (reply) this.onReply(reply, message);
    this.#next();
  }
}
