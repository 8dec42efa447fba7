// The scratchpad's editor. build.py bundles it with CodeMirror, for that page alone to load.

import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { indentUnit } from "@codemirror/language";
import { Prec, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap } from "@codemirror/view";
import { basicSetup } from "codemirror";

/** @type {import("@codemirror/state").StateEffectType<number>} */
const errorAt = StateEffect.define();
const faultyLine = StateField.define({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, newDoc }) {
    const line = effects.find((effect) => effect.is(errorAt))?.value;
    if (line === undefined) return docChanged ? Decoration.none : marks;
    return Decoration.set(line ? [Decoration.line({ class: "faulty" }).range(newDoc.line(line).from)] : []);
  },
  provide: (field) => EditorView.decorations.from(field),
});

/**
 * @param {HTMLElement} parent
 * @param {string} text
 * @param {{edited: () => void, run: () => void}} listeners
 */
export function makeEditor(parent, text, { edited, run }) {
  const handle = () => {
    run();
    return true; // or the editor would also start a new line
  };
  const running = ["Mod-Enter", "Shift-Enter"].map((key) => ({ key, run: handle }));
  const extensions = [
    basicSetup,
    python(),
    indentUnit.of("    "),
    faultyLine,
    EditorView.lineWrapping,
    Prec.highest(keymap.of(running)),
    keymap.of([indentWithTab]),
    EditorView.contentAttributes.of({ "aria-label": "Python code. Press Escape and then Tab to leave." }),
    EditorView.updateListener.of(({ docChanged }) => docChanged && edited()),
  ];
  const view = new EditorView({ parent, doc: text, extensions });
  return {
    text: () => view.state.doc.toString(),
    /** @param {string} insert */
    replace: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } }),
    /**
     * Highlights the line of an error.
     * @param {number} line  0 for none
     * @param {boolean} goesThere  whether to move the cursor to it
     */
    markError(line, goesThere = false) {
      const number = Math.min(line, view.state.doc.lines);
      const anchor = number && view.state.doc.line(number).from;
      view.dispatch({
        effects: errorAt.of(number),
        selection: goesThere ? { anchor } : undefined,
        scrollIntoView: goesThere,
      });
      // Unless asked, only the editor scrolls. On a phone, scrolling the page would take the error out of sight.
      if (goesThere) view.focus();
      else if (number) view.scrollDOM.scrollTop = view.lineBlockAt(anchor).top - view.scrollDOM.clientHeight / 2;
    },
  };
}
