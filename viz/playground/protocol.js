// The types of session.py's replies, and how to unpack their arrays. view_model.py explains the layout and the frame.

/**
 * @import { Story } from "../page/story.js"
 *
 * @typedef {object} Pipe  what carries messages to Python: a server, a notebook or the site's worker
 * @property {(text: string) => Promise<string>} send
 * @property {string} silence  what to say when no answer comes
 * @property {number} seconds  to train for between two frames, at most
 * @property {boolean} hasLink  whether the page has a URL to keep its settings in
 * @property {string} [tab]  the name of the page's run, if Python outlives the page
 *
 * @typedef {{features: string[], layers: number[], columns: string[]} & Record<string, any>} Settings
 *   The fields of `Settings` in settings.py. Those that are not named here are numbers or texts.
 *
 * @typedef {object} Choices  what the controls can offer
 * @property {string[]} data  other than the toy sets
 * @property {boolean} hasToys
 * @property {boolean} hasItsOwnModel
 * @property {string[]} activations
 * @property {string[]} optimizers
 * @property {number} mostLayers
 * @property {number} mostNeurons
 * @property {number} mostBytes
 * @property {{name: string, inputs: string[], targets: string[], categorical: string[]} | null} table
 *
 * @typedef {object} Unit
 * @property {string} name
 * @property {number} column
 * @property {string} [map]  of an input, which never changes
 * @property {string} [range]
 * @property {string} [feature]  if it can be switched on and off
 * @property {boolean} [isOn]
 * @property {number | null} [bias]  the index of a parameter
 * @property {number | null} [probe]  which of a frame's maps is its own
 *
 * @typedef {[name: string, low: string, high: string]} Axis
 *
 * @typedef {object} Layout  what stays the same during a run
 * @property {string} name
 * @property {Choices} choices
 * @property {Unit[]} units
 * @property {[source: number, target: number, parameter: number | null][]} edges
 * @property {number[]} sizes  of the columns, with the units that are not drawn
 * @property {number} columnsLeftOut
 * @property {string[]} groups  of parameters, each with a curve of its gradient's size
 * @property {string[]} parameters
 * @property {number} side  of a map
 * @property {boolean} isCurve
 * @property {string[]} names
 * @property {[number, number]} axes
 * @property {Axis} across
 * @property {Axis} up
 * @property {Axis} scale
 * @property {{name: string, colour: string}[]} classes
 * @property {{rows: number[], places: string, kinds: string, areTest: string}} points
 * @property {string[]} notes
 * @property {string[]} readingNotes  on how a file was read
 *
 * @typedef {object} Frame  what changes with each moment
 * @property {number} epoch
 * @property {number} at  which of the run's moments it is
 * @property {string} stopped
 * @property {string[]} losses
 * @property {string} penalised  the training loss with its penalty, if there is one
 * @property {string[]} accuracies
 * @property {string} weights
 * @property {string} gradient
 * @property {string} maps
 * @property {string[]} ranges
 * @property {string} curves
 * @property {string} surface
 * @property {string} areWrong
 *
 * @typedef {{signs: string[], classes: string[], thumbnails: Record<string, {places: string, levels: string}>}} Palettes
 * @typedef {{index: number, number: string, loss: string, isBias: boolean, gradient: string, afterStep: string, ends: string[], curve: string, marks: string}} ParameterView
 * @typedef {{what: string, advice: string, since: number}} Finding
 *
 * @typedef {object} Reply
 * @property {string} [error]
 * @property {boolean} [isDisplaced]  whether this tab no longer has a run
 * @property {Settings} settings
 * @property {string[]} own  the parts of the run that come from the user's program
 * @property {string[]} [leftOut]  of the link, in sentences
 * @property {Frame} [frame]
 * @property {Finding[]} findings
 * @property {number | null} selected
 * @property {Layout} [layout]
 * @property {Palettes} [palettes]
 * @property {ParameterView} [parameter]
 * @property {{title: string, story: Story}} [row]
 * @property {{script: string, model: string}} [export]
 *
 * @typedef {{do: string} & Record<string, unknown>} Message
 * @typedef {(message: Message) => unknown} Ask
 */

/** @param {string} packed */
export function bytes(packed) {
  const text = atob(packed);
  const unpacked = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) unpacked[at] = text.charCodeAt(at);
  return unpacked;
}

/** @param {string} packed */
export function floats(packed) {
  return new Float32Array(bytes(packed).buffer);
}
