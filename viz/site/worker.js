// The Web Worker in which Python runs, so that the page stays responsive. python.js is the other end.
// It loads each archive when a request first needs it, and reports the progress of the download.

/**
 * @import { PyodideAPI } from "pyodide"
 * @typedef {Record<string, {path: string, size: number}>} Files
 * @typedef {{id: string, to: string, text: string, needs: string[]}} PageRequest  `to` is a service of bridge.py, and `needs` lists archives
 */

/** @type {{files: Files, base: string, runtime: object}} */
let site;
/** @type {Promise<PyodideAPI>} */
let started;
/** @type {Map<string, Promise<unknown>>} */
const archives = new Map();
const progress = { loaded: 0, total: 0 };
let queue = Promise.resolve();

/** @param {string} name */
const urlOf = (name) => new URL(site.files[name].path, site.base).href;

/**
 * The error for a file that did not come.
 * @param {string} name
 * @param {string} cause
 */
const missing = (name, cause) => new Error(`${site.files[name].path} could not be loaded (${cause})`);

/** @param {string} name */
async function download(name) {
  const { size } = site.files[name];
  const content = new Uint8Array(size);
  let length = 0;
  progress.total += size;
  try {
    const response = await fetch(urlOf(name));
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    const reader = response.body.getReader();
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      if (length + piece.value.length <= size) content.set(piece.value, length);
      length += piece.value.length;
      progress.loaded += piece.value.length;
      postMessage({ progress });
    }
    if (length !== size) throw new Error("it is not the file that was built");
  } catch (error) {
    progress.total += length - size;
    throw missing(name, error instanceof TypeError ? "the network failed" : /** @type {Error} */ (error).message);
  }
  return content;
}

/** @param {string} name */
function script(name) {
  // A browser remembers that an import has failed, unless its URL is new.
  return import(`${urlOf(name)}#${performance.now()}`).catch(() =>
    Promise.reject(missing(name, "it is missing, or the network failed")),
  );
}

async function start() {
  // Pyodide fetches its own two files. They are handed to it from here, so that they count toward the progress.
  const own = { "pyodide.asm.wasm": download("pyodide.asm.wasm"), "stdlib.zip": download("stdlib.zip") };
  const [{ loadPyodide }, module, ...contents] = await Promise.all([
    script("pyodide.js"),
    script("pyodide.asm.js"),
    ...Object.values(own),
  ]);
  const plainFetch = fetch;
  globalThis.fetch = async (url, options) => {
    const at = Object.keys(own).findIndex((name) => String(url).endsWith(`/${name}`));
    return at < 0
      ? plainFetch(url, options)
      : new Response(contents[at], { headers: { "Content-Type": "application/wasm" } });
  };
  const options = { indexURL: site.base, stdLibURL: `${site.base}stdlib.zip`, createPyodideModule: module.default };
  return loadPyodide({ ...options, lockFileContents: { info: site.runtime, packages: {} } }).finally(() => {
    globalThis.fetch = plainFetch;
  });
}

/** @param {string} name */
async function install(name) {
  const drawing = name === "drawing" && script("viz.js").then((viz) => viz.instance());
  const [content, pyodide, viz] = await Promise.all([download(`${name}.zip`), started, drawing]);
  if (viz) {
    /** @type {(source: string, format: string) => string} */
    const render = (source, format) => viz.renderString(source, { format });
    pyodide.registerJsModule("viz_js", { render });
    pyodide.runPython("import viz_js"); // diagram/render.py looks for it in sys.modules
  }
  // Python imports from an archive as it is, unless there is machine code in it.
  if (name === "numpy")
    return pyodide.unpackArchive(content, "zip", {
      extractDir: pyodide.runPython("import site; site.getsitepackages()[0]"),
    });
  pyodide.FS.writeFile(`/lib/${name}.zip`, content);
  pyodide.runPython(`import sys; sys.path.append("/lib/${name}.zip")`);
}

/**
 * Installs an archive, unless that has been done or begun.
 * @param {string} name
 */
function need(name) {
  if (!archives.has(name)) {
    const installed = install(name);
    installed.catch(() => archives.delete(name)); // so that the next request tries again
    archives.set(name, installed);
  }
  return archives.get(name);
}

/** @param {PageRequest} request */
async function answer({ id, to, text, needs }) {
  try {
    await Promise.all(["numpy", "cleargrad", ...needs].map(need));
  } catch (error) {
    return postMessage({
      id,
      failure: /** @type {Error} */ (error).message,
      isFatal: !archives.has("cleargrad") || !archives.has("numpy"),
    });
  }
  try {
    const bridge = (await started).pyimport("cleargrad.viz.site.bridge");
    postMessage({ isWorking: true });
    postMessage({ id, text: bridge.answer(to, text, (/** @type {string} */ output) => postMessage({ output })) });
    bridge.destroy();
  } catch (error) {
    postMessage({ id, failure: `Python crashed (${String(error).trim().split("\n").at(-1)})`, isFatal: true });
  }
}

addEventListener("message", ({ data }) => {
  if (data.files) {
    site = data;
    started = start();
    started.catch(() => {}); // each request reports it
  } else {
    queue = queue.then(() => answer(data));
  }
});
