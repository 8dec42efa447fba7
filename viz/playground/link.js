// Keeps the settings in the URL, after the #, which a browser sends to no server.

/** @import { Settings } from "./protocol.js" */

/** @typedef {{pace: string, edges: string, hide: string[]}} Looks  the settings that only the page knows */

/** The groups of controls that a teacher can hide. */
export const HIDEABLE = {
  data: "data sets",
  noise: "noise",
  share: "training share",
  seed: "seed",
  features: "features",
  layers: "layers",
  activation: "activation",
  optimizer: "optimiser",
  lr: "learning rate",
  batch: "batch size",
  penalties: "L1 and L2",
  pace: "pace",
  time: "time slider",
  gradients: "gradients",
  findings: "findings",
  export: "script and model",
  link: "the Share button",
};

/** @returns {{settings: Record<string, string | string[]>, looks: Partial<Looks>}} */
export function readLink() {
  const found = new URLSearchParams(location.hash.slice(1));
  const { pace, edges, hide, column, ...settings } = Object.fromEntries(found);
  const looks = Object.entries({ pace, edges, hide: hide?.split(",") }).filter(([, look]) => look);
  return {
    settings: column ? { ...settings, columns: found.getAll("column") } : settings,
    looks: Object.fromEntries(looks),
  };
}

/**
 * @param {Settings} settings
 * @param {Looks} looks
 * @param {string[]} own  the parts of the run that no link can hold
 */
export function linkTo({ columns, ...settings }, looks, own) {
  const pairs = Object.entries({ ...settings, ...looks, own }).map(([name, setting]) => [name, String(setting)]);
  const kept = pairs.filter(([name, text]) => text || name === "layers");
  const fields = new URLSearchParams([...kept, ...columns.map((name) => ["column", name])]);
  return new URL(`#${String(fields).replaceAll("%2C", ",")}`, location.href).href;
}
