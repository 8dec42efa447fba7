// Keeps the settings in the URL, after the #, which a browser sends to no server.

import { MENUS } from "./controls.js";

/** @import { Settings } from "./protocol.js" */

/** @typedef {{pace: string, edges: string, hide: string[]}} Display  how the run is shown, which Python need not know */

/** @type {Record<string, string>} The groups of controls that a teacher can hide, and what the Share dialog calls them. */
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
// A menu that is not listed above can be hidden too, under its own title.
for (const [name, { group, title }] of Object.entries(MENUS)) HIDEABLE[group ?? name] ??= title;

/**
 * What the page's URL asks for. The settings are still texts, which Python checks.
 * @returns {{settings: Record<string, string | string[]>, display: Partial<Display>}}
 */
export function readLink() {
  const found = new URLSearchParams(location.hash.slice(1));
  const { pace, edges, hide, column, ...settings } = Object.fromEntries(found);
  const display = Object.entries({ pace, edges, hide: hide?.split(",") }).filter(([, value]) => value);
  return {
    settings: column ? { ...settings, columns: found.getAll("column") } : settings,
    display: Object.fromEntries(display),
  };
}

/**
 * The URL of this page with these settings.
 * @param {Settings} settings
 * @param {Display} display
 * @param {string[]} own  the parts of the run that no link can hold
 */
export function linkTo({ columns, ...settings }, display, own) {
  const pairs = Object.entries({ ...settings, ...display, own }).map(([name, setting]) => [name, String(setting)]);
  const kept = pairs.filter(([name, text]) => text || name === "layers"); // Empty layers mean no hidden layer.
  const fields = new URLSearchParams([...kept, ...columns.map((name) => ["column", name])]);
  return new URL(`#${String(fields).replaceAll("%2C", ",")}`, location.href).href;
}
