// Keeps the scratchpad's texts in the browser. A tab writes only to a draft of its own, so none can undo another's work.

import { uniqueName } from "../playground/letters.js";

const PREFIX = `cleargrad scratchpad ${location.pathname}`;
const DRAFT = `${PREFIX} draft `;
const MOST_DRAFTS = 100;

/**
 * Storage may be full, or switched off.
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/** @param {string} name */
function keyOf(name) {
  return name === "text" ? PREFIX : `${PREFIX} ${name}`;
}

/**
 * Notes something for this tab, and for any tab that is opened later.
 * @param {string} name
 * @param {string} text
 */
export function store(name, text) {
  attempt(() => sessionStorage.setItem(keyOf(name), text));
  attempt(() => localStorage.setItem(keyOf(name), text));
}

/**
 * What this tab has noted, or else what any tab noted last.
 * @param {string} name
 */
export function recall(name) {
  return attempt(() => sessionStorage.getItem(keyOf(name)) ?? localStorage.getItem(keyOf(name)));
}

/** @returns {{key: string, text: string, time: number}[]} newest first */
function allDrafts() {
  const keys = attempt(() => Object.keys(localStorage).filter((key) => key.startsWith(DRAFT))) ?? [];
  const drafts = keys.map((key) => ({ key, ...JSON.parse(localStorage.getItem(key) ?? "{}") }));
  return drafts.sort((a, b) => b.time - a.time);
}

export class Drafts {
  #key = DRAFT + uniqueName();

  constructor() {
    for (const { key } of allDrafts().slice(MOST_DRAFTS)) localStorage.removeItem(key);
    // A reload goes on with the same draft. Its key is stored only in between, or a duplicated tab would share it.
    const handover = keyOf("reloading");
    this.#key = attempt(() => sessionStorage.getItem(handover)) ?? this.#key;
    addEventListener("pageshow", () => attempt(() => sessionStorage.removeItem(handover)));
    addEventListener("pagehide", () => attempt(() => sessionStorage.setItem(handover, this.#key)));
  }

  /**
   * Says whether the text is safe. An empty one does not replace the draft.
   * @param {string} text
   */
  save(text) {
    if (!text.trim()) return true;
    return attempt(() => localStorage.setItem(this.#key, JSON.stringify({ text, time: Date.now() }))) !== null;
  }

  /**
   * Makes sure that some draft has this text, which the page has opened with.
   * @param {string} text
   */
  adopt(text) {
    if (allDrafts().some((draft) => draft.text === text)) return;
    this.startAnother();
    this.save(text);
    this.startAnother();
  }

  /** Leaves the present draft as it is. */
  startAnother() {
    this.#key = DRAFT + uniqueName();
  }

  /** The texts of all but the present draft, newest first. */
  others() {
    const texts = allDrafts().flatMap(({ key, text }) => (key === this.#key ? [] : [text]));
    /** @type {string[]} as earlier versions of the site kept them */
    const earlier = JSON.parse(recall("earlier texts") ?? "[]");
    return [...new Set([...texts, ...earlier])];
  }
}
