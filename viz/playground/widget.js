// The notebook's side of the widget. It puts the page into a frame, and passes messages both ways.

/**
 * @typedef {object} Model
 * @property {(name: "page") => string} get
 * @property {(envelope: unknown) => void} send
 * @property {(event: string, listener: (envelope: unknown) => void) => void} on
 * @property {(event: string, listener: (envelope: unknown) => void) => void} off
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
  /** @param {unknown} envelope */
  const toPage = (envelope) => frame.contentWindow?.postMessage(envelope, "*");
  addEventListener("message", toKernel);
  model.on("msg:custom", toPage);
  el.append(frame);
  return () => {
    removeEventListener("message", toKernel);
    model.off("msg:custom", toPage);
  };
}

export default { render };
