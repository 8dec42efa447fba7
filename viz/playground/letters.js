// Reaches Python through `postMessage`, which has no replies of its own. So each message travels in an envelope with
// an id, and its reply comes back with the same id.

/** A name that no other tab or frame has. */
export function uniqueName() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}

/**
 * Gives a `send` that waits for its reply, and a `receive` to which every envelope that arrives must be passed.
 * @param {(envelope: {id: string, text: string}) => void} post
 */
export function withReplies(post) {
  /** @type {Map<string, (text: string) => void>} */
  const waiting = new Map();
  return {
    /** @type {(text: string) => Promise<string>} */
    send: (text) =>
      new Promise((resolve) => {
        const id = uniqueName();
        waiting.set(id, resolve);
        post({ id, text });
      }),
    /** @param {{id: string, text: string}} envelope */
    receive: ({ id, text }) => {
      waiting.get(id)?.(text);
      waiting.delete(id);
    },
  };
}
