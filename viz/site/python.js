// Sends a page's requests to Python, which runs in worker.js, and shows a bar while that loads.

import { button, html, pageData, say } from "../page/dom.js";
import { uniqueName } from "../playground/letters.js";

export class Python {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Map<string, {resolve: (text: string) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  #bar = html("progress", { "aria-label": "Loading" });
  #words = html("span");
  #retry = button("Try again", { hidden: true }, () => location.reload());
  element = html(
    "div",
    { id: "loading", class: "row", role: "status", hidden: true },
    this.#bar,
    this.#words,
    this.#retry,
  );
  /** @type {(output: string) => void} gets each piece of the scratchpad's output, while the code runs */
  onOutput = () => {};

  /**
   * @param {string} to  one of bridge.py's services
   * @param {string} text
   * @param {string[]} needs  archives other than NumPy and cleargrad
   * @returns {Promise<string>}
   */
  send(to, text, needs = []) {
    return new Promise((resolve, reject) => {
      const id = uniqueName();
      this.#waiting.set(id, { resolve, reject });
      try {
        this.#worker ??= this.#start();
        this.#worker.postMessage({ id, to, text, needs });
      } catch (error) {
        this.#fail(/** @type {Error} */ (error).message);
      }
    });
  }

  /**
   * Ends whatever Python is doing, with an AbortError for each request that waits. The next request starts another.
   * @param {string} reason
   */
  stop(reason) {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.element.hidden = true;
    for (const { reject } of this.#waiting.values()) reject(new DOMException(reason, "AbortError"));
    this.#waiting.clear();
  }

  #start() {
    if (location.protocol === "file:") throw new Error("this page has to come from a web server, not from a file");
    if (!globalThis.WebAssembly) throw new Error("this browser has WebAssembly switched off");
    const { files, runtime } = pageData();
    const base = new URL(".", location.href).href;
    const source = `import ${JSON.stringify(base + files["worker.js"].path)};`;
    const worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
    worker.addEventListener("error", ({ message }) =>
      this.#fail(message || `${files["worker.js"].path} could not be loaded`),
    );
    worker.addEventListener("message", ({ data }) => this.#receive(data));
    worker.postMessage({ files, runtime, base });
    this.#show("Loading Python…");
    return worker;
  }

  /** @param {{id: string, text: string, output?: string, failure?: string, isFatal?: boolean, isWorking?: boolean, progress?: {loaded: number, total: number}}} message */
  #receive({ id, text, output, failure, isFatal, isWorking, progress }) {
    if (progress) {
      if (!this.#waiting.size) return; // the rest of a load that has failed
      const [loaded, total] = [progress.loaded, progress.total].map((bytes) => (bytes / 1e6).toFixed(1));
      const isAllHere = progress.loaded >= progress.total;
      return this.#show(
        isAllHere ? "Starting Python…" : `Loading Python: ${loaded} of ${total} MB`,
        isAllHere ? undefined : progress.loaded / progress.total,
      );
    }
    if (output) return this.onOutput(output);
    if (failure && isFatal) return this.#fail(failure);
    this.element.hidden = true;
    if (isWorking) return;
    if (failure) this.#waiting.get(id)?.reject(new Error(`${failure}.`));
    else this.#waiting.get(id)?.resolve(text);
    this.#waiting.delete(id);
  }

  /**
   * @param {string} words
   * @param {number} [fraction]  how much is loaded; without it, the bar only shows activity
   */
  #show(words, fraction) {
    [this.element.hidden, this.#bar.hidden, this.#retry.hidden] = [false, false, true];
    if (fraction === undefined) this.#bar.removeAttribute("value");
    else this.#bar.setAttribute("value", String(fraction));
    this.#words.className = "";
    say(this.#words, words);
  }

  /** @param {string} cause */
  #fail(cause) {
    const words = cause.startsWith("Python") ? `${cause}.` : `Python could not start: ${cause}.`;
    this.stop(words);
    [this.element.hidden, this.#bar.hidden, this.#retry.hidden] = [false, true, false];
    this.#words.className = "wrong";
    say(this.#words, words);
  }
}
