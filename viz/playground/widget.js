// The notebook's side of the widget. It puts the page into a frame, and passes letters both ways.

/**
 * @typedef {object} Model
 * @property {(name: "page") => string} get
 * @property {(letter: unknown) => void} send
 * @property {(event: string, listener: (letter: unknown) => void) => void} on
 * @property {(event: string, listener: (letter: unknown) => void) => void} off
 */

/** @param {{model: Model, el: HTMLElement}} view */
function render({ model, el }) {
  const frame = Object.assign(document.createElement("iframe"), {
    title: "cleargrad playground",
    srcdoc: model.get("page"),
  });
  frame.style.cssText = "width:100%;height:780px;border:1px solid #ccc";
  /** @param {MessageEvent} event */
  const toKernel = (event) => event.source === frame.contentWindow && model.send(event.data);
  /** @param {unknown} letter */
  const toPage = (letter) => frame.contentWindow?.postMessage(letter, "*");
  addEventListener("message", toKernel);
  model.on("msg:custom", toPage);
  el.append(frame);
  return () => {
    removeEventListener("message", toKernel);
    model.off("msg:custom", toPage);
  };
}

export default { render };
