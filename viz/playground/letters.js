// A pipe to a Python that is reached by `postMessage`, in which each reply names the letter that it answers.

/** A name that no other tab or frame has. */
export function uniqueName() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}

/** @param {(letter: {id: string, text: string}) => void} post */
export function byLetters(post) {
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
    /** @param {{id: string, text: string}} letter */
    receive: ({ id, text }) => {
      waiting.get(id)?.(text);
      waiting.delete(id);
    },
  };
}
